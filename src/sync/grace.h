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
            const Cancellation::Hook hook(outer, [this] { woken_.request(); });
            while (woken_.rest(std::chrono::hours(1))) {
            }
          } catch (const Error&) {
            woken_.request();  // the request came first
          }
          if (done_.rest(std::chrono::milliseconds(1500))) inner.request();
        }) {}
  ~Grace() {
    done_.request();
    woken_.request();
  }
  Grace(const Grace&) = delete;
  Grace& operator=(const Grace&) = delete;

  Cancellation inner;

 private:
  Cancellation done_;
  Cancellation woken_;
  std::jthread watcher_;
};

}  // namespace syncline
