#pragma once

#include <cstdint>

#include "compare/spool.h"

namespace syncline {

// Tells whether hashes all differ, in bounded memory.
class DistinctCheck {
 public:
  explicit DistinctCheck(size_t memory_bytes) : spool_(kPartitions, memory_bytes) {}

  void add(std::uint64_t hash) {
    spool_.tail(hash % kPartitions).append_raw(hash);
    spool_.added(hash % kPartitions);
  }
  bool all_differ();

 private:
  static constexpr size_t kPartitions = 1024;
  Spool spool_;
};

}  // namespace syncline
