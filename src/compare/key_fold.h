#pragma once

#include <functional>
#include <span>

#include "compare/spool.h"
#include "data/batch.h"

namespace syncline {

// What is known of all repeats of a key.
struct Trace {
  std::int64_t last = 0;  // the highest
  unsigned flags = 0;     // of any
};

// Takes keys in any order and with repeats, and gives each once. What does not fit in memory is partitioned on disk.
class KeyFold {
 public:
  KeyFold(size_t width, size_t memory_bytes)
      : width_(width), memory_bytes_(memory_bytes), spool_(1, memory_bytes / 2) {}

  void add(Row key, Trace trace = {});
  // At most `most_keys` at a time, in about the order of an index.
  using Take = std::function<void(Rows, std::span<const Trace>)>;
  void drain(size_t most_keys, const Take& take);

 private:
  void drain_partition(size_t partition, size_t most_keys, const Take& take);

  size_t width_;
  size_t memory_bytes_;
  Spool spool_;
  size_t needed_bytes_ = 0;
  Buffer bytes_;
  Buffer last_bytes_;
};

}  // namespace syncline
