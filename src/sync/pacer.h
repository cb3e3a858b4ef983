#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <mutex>

#include "base/cancellation.h"

namespace syncline {

// Keeps all readers of a run together under a number of rows a second.
class Pacer {
 public:
  // 0 for no limit.
  Pacer(std::uint64_t rows_per_second, Cancellation& cancellation)
      : rate_(rows_per_second), cancellation_(cancellation) {}

  // Sleeps for as long as these rows should have taken. Idle time earns no burst.
  void pay_for(std::uint64_t rows) {
    if (rate_ == 0) return;
    std::unique_lock lock(mutex_);
    const Clock::time_point now = Clock::now();
    paid_until_ = std::max(paid_until_, now - std::chrono::milliseconds(100)) +
                  std::chrono::microseconds(rows * 1'000'000 / rate_);
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(paid_until_ - now);
    lock.unlock();
    cancellation_.sleep(wait);
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::uint64_t rate_;
  Cancellation& cancellation_;
  std::mutex mutex_;
  Clock::time_point paid_until_ = Clock::now();
};

}  // namespace syncline
