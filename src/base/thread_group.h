#pragma once

#include <exception>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace syncline {

// Threads whose first exception is thrown again to the one who joins them. `start` may be called from any thread,
// also from a member of the group.
class ThreadGroup {
 public:
  // `stop` makes the other threads end soon. It is called when one fails, and when the group is destroyed.
  explicit ThreadGroup(std::function<void()> stop) : stop_(std::move(stop)) {}
  ~ThreadGroup();
  ThreadGroup(const ThreadGroup&) = delete;
  ThreadGroup& operator=(const ThreadGroup&) = delete;

  void start(std::function<void()> work);
  // Does `work` on the calling thread, as a member of the group.
  void run(const std::function<void()>& work);
  void join();

 private:
  void wait();

  std::function<void()> stop_;
  std::mutex mutex_;
  std::list<std::thread> threads_;
  std::exception_ptr failure_;
};

}  // namespace syncline
