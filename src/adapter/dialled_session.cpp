#include "adapter/dialled_session.h"

#include "base/strings.h"

namespace syncline::adapter {

bool DialledSession::greet(std::string_view name) {
  const size_t open = open_calls();
  const std::lock_guard lock(queue_mutex_);
  if (std::exchange(name_, name) == name || !since_request_) return true;
  std::erase_if(lines_, [](const std::string& line) { return Message::parse(line).method.empty(); });
  return open <= lines_.size();
}

std::string DialledSession::exchange(const Request& request) {
  std::unique_lock lock(queue_mutex_);
  const std::uint64_t turn = ++turn_;
  since_request_.emplace();
  queued_.notify_all();
  lock.unlock();
  for (const std::string_view line : split(request.lines, '\n')) receive(line);
  lock.lock();
  ++waiting_;
  const Stopwatch watch;
  while (lines_.empty() && turn == turn_ && !is_dismissed_ && watch.seconds() < request.wait_seconds &&
         !request.is_gone())
    queued_.wait_for(lock, std::chrono::duration<double>(std::min(2.0, request.wait_seconds - watch.seconds())));
  --waiting_;
  since_request_.emplace();
  std::string lines;
  if (turn != turn_ || request.is_gone()) return lines;
  is_dismissed_ = false;
  for (const std::string& line : std::exchange(lines_, {})) lines += line;
  return lines;
}

void DialledSession::send(std::string line) {
  constexpr size_t kMostLines = 1000;  // of answers that it never fetches
  const std::lock_guard lock(queue_mutex_);
  if (lines_.size() == kMostLines) lines_.pop_front();
  lines_.push_back(std::move(line));
  queued_.notify_all();
}

void DialledSession::dismiss() {
  const std::lock_guard lock(queue_mutex_);
  is_dismissed_ = true;
  queued_.notify_all();
}

std::optional<double> DialledSession::seconds_away() const {
  const std::lock_guard lock(queue_mutex_);
  if (!since_request_) return std::nullopt;
  return waiting_ > 0 ? 0 : since_request_->seconds();
}

}  // namespace syncline::adapter
