#pragma once

#include <cstdint>
#include <vector>

#include "base/buffer.h"
#include "data/row_codec.h"
#include "data/value.h"

namespace syncline {

// What comparing needs to know of a row, in the target's form.
struct RowPrint {
  Hash128 identity;                     // of its key; of all its values if there is no key
  std::uint64_t fingerprint = 0;        // of all its values
  std::int64_t position = 0;            // decides its range
  std::uint64_t zero_dates = 0;         // how many became NULL on the way; only carried along
  std::uint64_t other_fingerprint = 0;  // for Difference::Changed: the target's
};

class RowPrinter {
 public:
  // If `ordered`, a row's position is the number in its first key column, so both sides can read a range by an index.
  // Otherwise it is a hash of the key, because two engines never sort text alike.
  // With `buckets`, which are positions in the key, that hash is the one of data/bucket.h.
  RowPrinter(std::vector<size_t> key, bool ordered, std::vector<size_t> buckets = {})
      : key_(std::move(key)), key_cells_(key_.size()), ordered_(ordered), buckets_(std::move(buckets)) {}

  RowPrint print(Row row);
  // The key of the row last printed.
  [[nodiscard]] Row key() const { return key_cells_; }

 private:
  std::vector<size_t> key_;
  std::vector<Value> key_cells_;
  bool ordered_;
  std::vector<size_t> buckets_;
  Buffer bytes_;
};

}  // namespace syncline
