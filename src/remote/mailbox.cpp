#include "remote/mailbox.h"

#include "data/secret_box.h"
#include "net/http_server.h"

namespace syncline::remote {
namespace {

using Seconds = std::chrono::duration<double>;

// A site that is running dials again sooner than this.
constexpr double kAbsentSeconds = 10;

double seconds_to_move(size_t bytes) { return static_cast<double>(bytes) / HttpServer::kLeastBytesPerSecond; }

}  // namespace

std::string Mailbox::exchange(const std::string& call, double patience_seconds, Cancellation& cancellation) {
  const Cancellation::Hook hook(cancellation, [this] {
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  });
  std::unique_lock lock(mutex_);
  const Stopwatch watch;
  const auto wait_for = [&](const auto& has_come) {
    while (!has_come()) {
      const double left = patience_seconds + allowance_seconds_ - watch.seconds();
      if (left <= 0 || cancellation.requested()) return false;
      changed_.wait_for(lock, Seconds(left));
    }
    return true;
  };
  // Only a session that is under way is worth waiting for.
  const bool is_absent = polls_ == 0 && since_poll_.seconds() > kAbsentSeconds && patience_seconds < kAbsentSeconds;
  if (!is_absent && wait_for([this] { return !is_taken_; })) {
    is_taken_ = true;
    ticket_ = random_hex(8);
    call_ = &call;
    allowance_seconds_ = 0;
    changed_.notify_all();
    wait_for([this] { return reply_.has_value(); });
    call_ = nullptr;
    is_taken_ = false;
    allowance_seconds_ = 0;
    changed_.notify_all();
    if (std::optional<std::string> reply = std::exchange(reply_, std::nullopt)) return std::move(*reply);
  }
  cancellation.check();
  throw Error(ErrorKind::Transient, turn_ == 0 ? "the site has not dialled in" : "the site does not answer",
              "See that syncline serve runs there, with this server's url.");
}

Mailbox::Letter Mailbox::poll(Letter reply, const std::function<bool()>& is_gone) {
  std::unique_lock lock(mutex_);
  const std::uint64_t turn = ++turn_;
  if (call_ != nullptr && reply.ticket == ticket_) {
    reply_ = std::move(reply.bytes);
    call_ = nullptr;
  }
  changed_.notify_all();
  ++polls_;
  for (const Stopwatch watch;
       call_ == nullptr && turn == turn_ && !is_closed_ && watch.seconds() < kPollSeconds && !is_gone();)
    changed_.wait_for(lock, Seconds(2));
  --polls_;
  since_poll_ = {};
  if (call_ == nullptr || turn != turn_) return {};
  allowance_seconds_ = seconds_to_move(call_->size());
  return {ticket_, *call_};
}

void Mailbox::expect(size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (call_ != nullptr) allowance_seconds_ = seconds_to_move(call_->size() + std::min(bytes, kMostMessageBytes));
}

void Mailbox::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  changed_.notify_all();
}

std::optional<double> Mailbox::seconds_away() const {
  const std::lock_guard lock(mutex_);
  if (turn_ == 0) return std::nullopt;
  return polls_ > 0 ? 0 : since_poll_.seconds();
}

}  // namespace syncline::remote
