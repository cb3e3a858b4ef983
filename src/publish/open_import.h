#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <set>

#include "data/temporal.h"

namespace syncline {

// An import of this process, until it has committed. Its arrivals are dated before they show, so an export that is read
// meanwhile must not count them as passed.
class OpenImport {
 public:
  OpenImport() {
    const std::lock_guard lock(mutex_);
    entry_ = starts_.insert(temporal::now());
  }
  ~OpenImport() {
    const std::lock_guard lock(mutex_);
    starts_.erase(entry_);
  }
  OpenImport(const OpenImport&) = delete;
  OpenImport& operator=(const OpenImport&) = delete;

  // Each arrival from before this time has committed.
  static std::int64_t settled_time() {
    const std::lock_guard lock(mutex_);
    return starts_.empty() ? temporal::now() : std::min(*starts_.begin(), temporal::now());
  }

 private:
  static inline std::mutex mutex_;
  static inline std::multiset<std::int64_t> starts_;
  std::multiset<std::int64_t>::iterator entry_;
};

}  // namespace syncline
