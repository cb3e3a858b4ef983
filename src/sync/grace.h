#pragma once

#include <thread>

#include "base/cancellation.h"
#include "base/error.h"

namespace syncline {

// Passes a request on after a moment, in which a round can end and say how far it came.
class Grace {
 public:
  explicit Grace(Cancellation& outer)
      : watcher_([this, &outer] {
          try {
            while (!outer.requested()) done_.sleep(std::chrono::milliseconds(50));
            done_.sleep(std::chrono::milliseconds(1500));
            inner.request();
          } catch (const Error&) {
            return;
          }
        }) {}
  ~Grace() { done_.request(); }
  Grace(const Grace&) = delete;
  Grace& operator=(const Grace&) = delete;

  Cancellation inner;

 private:
  Cancellation done_;
  std::jthread watcher_;
};

}  // namespace syncline
