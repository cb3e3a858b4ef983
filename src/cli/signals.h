#pragma once

#include <thread>

#include "base/cancellation.h"

namespace syncline::cli {

// Turns SIGINT and SIGTERM into a request to stop. A second signal, or three seconds without an end, stops the process
// outright, which is as safe as kill -9. Make it before any other thread.
class Signals {
 public:
  explicit Signals(Cancellation& cancellation);
  ~Signals();
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;

 private:
  std::thread listener_;
};

}  // namespace syncline::cli
