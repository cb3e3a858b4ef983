#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

namespace syncline {

// Threads that come and go in a long-running process. Work must not throw. The destructor waits for all.
class Workers {
 public:
  Workers() = default;
  ~Workers() { wait(); }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  // Gives false if `most` are at work, or the system has no more threads.
  bool start(std::function<void()> work, size_t most = SIZE_MAX);
  void wait();

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  size_t count_ = 0;
};

}  // namespace syncline
