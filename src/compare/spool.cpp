#include "compare/spool.h"

namespace syncline {
// A buffer may hold half as much again as it was asked to.
Spool::Spool(size_t partitions, size_t memory_bytes)
    : partitions_(partitions), tail_bytes_(std::max<size_t>(memory_bytes / partitions / 2, 4096)) {}

void Spool::spill(Partition& partition) {
  const std::lock_guard lock(*file_mutex_);
  if (!file_) file_ = std::make_unique<File>(File::temporary());
  const std::string_view bytes = partition.tail.view();
  file_->write(bytes);
  partition.spilled.push_back({file_bytes_, bytes.size()});
  file_bytes_ += std::ssize(bytes);
  if (bytes.size() > 2 * tail_bytes_) partition.tail = {};
  partition.tail.clear();
}

void Spool::replay(size_t partition, const std::function<void(const char*&)>& take) {
  const auto take_all = [&](std::string_view bytes) {
    for (const char* at = bytes.begin(); at != bytes.end();) take(at);
  };
  Buffer buffer;
  for (const Extent extent : partitions_[partition].spilled) {
    char* bytes = buffer.room(extent.size);
    for (size_t done = 0; done < extent.size;)
      done += file_->read_at(extent.offset + done, bytes + done, extent.size - done);
    take_all({bytes, extent.size});
  }
  take_all(partitions_[partition].tail.view());
}

}  // namespace syncline
