#pragma once

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace syncline {

// Lends connections to threads. It starts with one and opens more on demand. When `open` gives null, it makes do with
// those that it has. It must outlive its leases.
template <class Connection>
class Pool {
  struct GiveBack {
    Pool* pool = nullptr;
    void operator()(Connection* connection) const {
      const std::lock_guard lock(pool->mutex_);
      pool->idle_.emplace_back(connection);
      pool->returned_.notify_one();
    }
  };

 public:
  using Lease = std::unique_ptr<Connection, GiveBack>;
  using Open = std::function<std::unique_ptr<Connection>()>;

  Pool(std::unique_ptr<Connection> first, size_t limit, Open open) : unopened_(limit - 1), open_(std::move(open)) {
    idle_.push_back(std::move(first));
  }

  // Null if none is free.
  Lease try_acquire() {
    std::unique_lock lock(mutex_);
    if (!idle_.empty()) return take_idle();
    if (unopened_ == 0) return {};
    --unopened_;
    lock.unlock();
    auto opened = open_();
    lock.lock();
    if (!opened) unopened_ = 0;
    return Lease(opened.release(), {this});
  }

  Lease acquire() {
    if (Lease lease = try_acquire()) return lease;
    std::unique_lock lock(mutex_);
    returned_.wait(lock, [this] { return !idle_.empty(); });
    return take_idle();
  }

  // Null if none is open and free.
  Lease take_if_idle() {
    const std::lock_guard lock(mutex_);
    return idle_.empty() ? Lease() : take_idle();
  }

  // Takes out a connection that is not lent.
  std::unique_ptr<Connection> withdraw(const Connection* wanted) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(idle_, wanted, &std::unique_ptr<Connection>::get);
    std::unique_ptr<Connection> connection = std::move(*found);
    idle_.erase(found);
    return connection;
  }

 private:
  Lease take_idle() {
    Lease lease(idle_.back().release(), {this});
    idle_.pop_back();
    return lease;
  }

  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Connection>> idle_;
  size_t unopened_;
  Open open_;
};

}  // namespace syncline
