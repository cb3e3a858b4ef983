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

  // For a server, before it starts a thread: it has 30 seconds to end, and SIGHUP is kept for the next call.
  void serve();
  // Gives false after a second, or at the cancellation.
  static bool wait_for_hangup(Cancellation& cancellation);

 private:
  std::atomic<time_t> patience_seconds_ = 3;
  std::thread listener_;
};

}  // namespace syncline::cli
