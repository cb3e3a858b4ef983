#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compare/row_print.h"
#include "compare/spool.h"

namespace syncline {

// Keeps the last record for each identity. What does not fit in memory is partitioned on disk.
class ChangeFold {
 public:
  // `expected_bytes` is about the size of all records.
  ChangeFold(size_t expected_bytes, size_t memory_bytes)
      : memory_bytes_(memory_bytes), partitions_(1 + 2 * expected_bytes / memory_bytes) {}

  void add(const RowPrint& print, std::string_view record);
  // Within a partition, by position.
  void drain(const std::function<void(std::string_view)>& take);

 private:
  static constexpr unsigned kStretchBits = 6;

  struct Entry {
    std::int64_t position = 0;
    Hash128 identity;
    size_t start = 0;  // rises with each record
    size_t size = 0;
  };

  void put(Entry entry, std::string_view record);
  [[nodiscard]] size_t used_bytes() const { return records_.size() + entries_.size() * sizeof(Entry); }
  [[nodiscard]] std::string_view record_of(const Entry& entry) const {
    return records_.view().substr(entry.start, entry.size);
  }
  void fold();
  void compact();
  void spill();

  size_t memory_bytes_;
  size_t partitions_;
  std::vector<Entry> entries_;
  Buffer records_;
  std::optional<Spool> spool_;
  bool is_crowded_ =
      false;  // positions cannot spread the keys; the first spill decides, so that no key is in two places
};

}  // namespace syncline
