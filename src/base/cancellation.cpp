#include "base/cancellation.h"

#include "base/error.h"

namespace syncline {

Cancellation::Hook::Hook(Cancellation& owner, std::function<void()> interrupt) : owner_(owner) {
  const std::lock_guard lock(owner_.mutex_);
  owner_.check();
  entry_ = owner_.interrupts_.insert(owner_.interrupts_.end(), std::move(interrupt));
}

Cancellation::Hook::~Hook() {
  const std::lock_guard lock(owner_.mutex_);
  owner_.interrupts_.erase(entry_);
}

void Cancellation::request() {
  const std::lock_guard lock(mutex_);
  requested_ = true;
  for (const auto& interrupt : interrupts_) interrupt();
  wake_.notify_all();
}

void Cancellation::check() const {
  if (requested_) {
    throw Error(ErrorKind::Cancelled, "interrupted", "What was committed is kept. Run the same command to go on.");
  }
}

bool Cancellation::rest(std::chrono::milliseconds period) {
  std::unique_lock lock(mutex_);
  return !wake_.wait_for(lock, period, [this] { return requested(); });
}

void Cancellation::sleep(std::chrono::milliseconds period) {
  if (!rest(period)) check();
}

}  // namespace syncline
