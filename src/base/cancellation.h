#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>

namespace syncline {

// A request to stop, shared by all threads of a run. Every method is thread-safe.
class Cancellation {
 public:
  // While it lives, a request calls `interrupt` on the requester's thread, to break a blocking call.
  class Hook {
   public:
    Hook(Cancellation& owner, std::function<void()> interrupt);
    ~Hook();
    Hook(const Hook&) = delete;
    Hook& operator=(const Hook&) = delete;

   private:
    Cancellation& owner_;
    std::list<std::function<void()>>::iterator entry_;
  };

  void request();
  [[nodiscard]] bool requested() const { return requested_; }
  // Throws ErrorKind::Cancelled after a request.
  void check() const;
  // Sleeps, but wakes and gives false at a request.
  bool rest(std::chrono::milliseconds period);
  // Sleeps, but wakes and throws at a request.
  void sleep(std::chrono::milliseconds period);

 private:
  std::atomic<bool> requested_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::list<std::function<void()>> interrupts_;
};

}  // namespace syncline
