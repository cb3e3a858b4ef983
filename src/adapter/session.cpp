#include "adapter/session.h"

#include <fmt/core.h>

#include "base/strings.h"

namespace syncline::adapter {
namespace {

// One that only ever calls back is as stuck as one that is silent.
constexpr double kMostTimeouts = 120;

}  // namespace

Message Session::call(std::int64_t id, std::string_view method, std::string_view parameters, double timeout_seconds,
                      Cancellation& cancellation) {
  const Cancellation::Hook hook(cancellation, [this] {
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  });
  std::unique_lock lock(mutex_);
  const auto entry = answers_.try_emplace(std::to_string(id)).first;
  if (answers_.size() == 1) silence_ = {};
  lock.unlock();
  send(call_line(id, method, parameters));
  lock.lock();
  const Stopwatch watch;
  const auto seconds_left = [&] {
    return std::min(timeout_seconds - silence_.seconds(), kMostTimeouts * timeout_seconds - watch.seconds());
  };
  while (!entry->second && failure_.empty() && !cancellation.requested() && seconds_left() > 0)
    changed_.wait_for(lock, std::chrono::duration<double>(seconds_left()));
  std::optional<Message> answer = std::move(answers_.extract(entry).mapped());
  if (answer) return std::move(*answer);
  last_abandoned_ = std::max(last_abandoned_, id);
  lock.unlock();
  cancellation.check();
  fail(fmt::format("it did not answer {} within {} seconds", method, timeout_seconds));
  throw Error(ErrorKind::Failed, failure());
}

void Session::receive(std::string_view line) {
  if (trimmed(line).empty()) return;
  try {
    Message message = Message::parse(line);
    std::unique_lock lock(mutex_);
    silence_ = {};
    if (!failure_.empty()) return;
    if (!message.method.empty()) {
      lock.unlock();
      on_call_(weak_from_this(), std::move(message));
    } else if (const auto entry = answers_.find(message.id); entry != answers_.end()) {
      entry->second = std::move(message);
      changed_.notify_all();
    } else if (parse_number<std::int64_t>(message.id).value_or(INT64_MAX) > last_abandoned_) {
      throw Error(ErrorKind::Usage, "it answers no open call");
    }
  } catch (const Error& error) {
    fail(fmt::format("it sent a line that is no message of the protocol: {}", error.what()));
  }
}

void Session::fail(const std::string& cause) {
  {
    const std::lock_guard lock(mutex_);
    if (!failure_.empty()) return;
    failure_ = cause;
    changed_.notify_all();
  }
  on_failure();
}

std::string Session::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

size_t Session::open_calls() const {
  const std::lock_guard lock(mutex_);
  return answers_.size();
}

}  // namespace syncline::adapter
