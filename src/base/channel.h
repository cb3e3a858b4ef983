#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>
#include <vector>

namespace syncline {

// A bounded queue between threads. Items travel by swap and come back for reuse, so their buffers are allocated once.
template <class Item>
class Channel {
 public:
  explicit Channel(size_t capacity) : capacity_(capacity) {}

  // Queues `item` and leaves a used one in its place. Waits for room; false if the channel is closed.
  bool send(Item& item) {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [this] { return closed_ || queue_.size() < capacity_; });
    if (closed_) return false;
    queue_.push_back(std::exchange(item, Item()));
    if (!used_.empty()) {
      item = std::move(used_.back());
      used_.pop_back();
    }
    has_item_.notify_one();
    return true;
  }

  // Replaces `item` with the next. Waits for one; false once the channel is closed and empty.
  bool receive(Item& item) {
    std::unique_lock lock(mutex_);
    has_item_.wait(lock, [this] { return closed_ || !queue_.empty(); });
    if (queue_.empty()) return false;
    used_.push_back(std::exchange(item, std::move(queue_.front())));
    queue_.pop_front();
    has_room_.notify_one();
    return true;
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    has_room_.notify_all();
    has_item_.notify_all();
  }

 private:
  size_t capacity_;
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_item_;
  std::deque<Item> queue_;
  std::vector<Item> used_;
  bool closed_ = false;
};

}  // namespace syncline
