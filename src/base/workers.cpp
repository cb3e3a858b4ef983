#include "base/workers.h"

#include <system_error>
#include <thread>

namespace syncline {

bool Workers::start(std::function<void()> work, size_t most) {
  const std::lock_guard lock(mutex_);
  if (count_ >= most) return false;
  try {
    std::thread([this, work = std::move(work)]() mutable {
      work();
      work = nullptr;
      const std::lock_guard own(mutex_);
      --count_;
      ended_.notify_all();
    }).detach();
  } catch (const std::system_error&) {
    return false;
  }
  ++count_;
  return true;
}

void Workers::wait() {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [this] { return count_ == 0; });
}

}  // namespace syncline
