#include "base/thread_group.h"

namespace syncline {

ThreadGroup::~ThreadGroup() {
  stop_();
  wait();
}

void ThreadGroup::start(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  threads_.emplace_back([this, task = std::move(work)] { run(task); });
}

void ThreadGroup::run(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
    stop_();
  }
}

void ThreadGroup::join() {
  wait();
  if (failure_) std::rethrow_exception(failure_);
}

void ThreadGroup::wait() {
  std::unique_lock lock(mutex_);
  while (!threads_.empty()) {
    std::thread thread = std::move(threads_.front());
    threads_.pop_front();
    lock.unlock();
    thread.join();
    lock.lock();
  }
}

}  // namespace syncline
