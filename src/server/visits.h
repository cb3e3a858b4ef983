#pragma once

#include <functional>
#include <semaphore>

#include "base/workers.h"
#include "sync/context.h"
#include "sync/silence.h"

namespace syncline::server {

// The API's own dealings with the job file's databases. So few are under way at once that callers cannot use up a
// database's connections. Every method is thread-safe.
class Visits {
 public:
  explicit Visits(const Registry& drivers) : drivers_(drivers) {}
  ~Visits() { stop(); }
  Visits(const Visits&) = delete;
  Visits& operator=(const Visits&) = delete;

  void make(const std::function<void(const Environment&)>& work);
  // On a thread that ends before this object. `work` must not throw.
  bool in_background(std::function<void()> work) { return threads_.start(std::move(work)); }
  // Interrupts all, now and later.
  void stop() { stop_.request(); }

 private:
  static constexpr int kMostAtOnce = 8;

  const Registry& drivers_;
  Cancellation stop_;
  Silence silence_;
  std::counting_semaphore<kMostAtOnce> places_{kMostAtOnce};
  Workers threads_;
};

}  // namespace syncline::server
