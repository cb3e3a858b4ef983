#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include <mutex>
#include "base/buffer.h"
#include "base/file.h"

namespace syncline {

// Records in numbered partitions. What exceeds the memory given goes to a file in TMPDIR that has no name, so it
// vanishes with the process. Two threads may use different partitions at once.
class Spool {
 public:
  Spool(size_t partitions, size_t memory_bytes);

  // Append one whole record to this, then call `added`.
  Buffer& tail(size_t partition) { return partitions_[partition].tail; }
  void added(size_t partition) {
    if (partitions_[partition].tail.size() >= tail_bytes_) spill(partitions_[partition]);
  }

  // Calls `take` for each record in order. It must move the pointer past the record.
  void replay(size_t partition, const std::function<void(const char*&)>& take);

 private:
  struct Extent {
    std::int64_t offset = 0;
    size_t size = 0;
  };
  struct Partition {
    std::vector<Extent> spilled;
    Buffer tail;
  };

  void spill(Partition& partition);

  std::vector<Partition> partitions_;
  size_t tail_bytes_;
  std::unique_ptr<File> file_;
  std::int64_t file_bytes_ = 0;
  std::unique_ptr<std::mutex> file_mutex_ = std::make_unique<std::mutex>();
};

}  // namespace syncline
