#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/buffer.h"
#include "compare/row_print.h"
#include "connector/read.h"

namespace syncline {

// A count and a sum of fingerprints for each range of positions that has rows. A range is the positions that are equal
// after a shift to the right. Sums need no order and can be merged, so rows may come in any order from any number of
// threads, and ranges double in width whenever there would be too many.
class RangeDigests {
 public:
  static constexpr size_t kMostRanges = 8192;

  struct Digest {
    std::uint64_t rows = 0;
    std::uint64_t sum = 0;
    bool unsettled = false;  // the sum proves nothing, as when the range has a reject

    [[nodiscard]] bool matches(const Digest& other) const {
      return rows == other.rows && sum == other.sum && !unsettled && !other.unsettled;
    }
  };

  RangeDigests() = default;
  explicit RangeDigests(int shift, size_t most_ranges = kMostRanges) : shift_(shift), most_ranges_(most_ranges) {}
  // Hashes spread over all positions, so their ranges start as wide as they would end.
  static RangeDigests for_positions(bool ordered) { return ordered ? RangeDigests() : RangeDigests(51); }

  void add(const RowPrint& print) { add(print.position, {1, print.fingerprint}); }
  void unsettle(std::int64_t position) { add(position, {.unsettled = true}); }
  void add(std::int64_t position, const Digest& digest);
  void merge(const RangeDigests& other);
  // Unsettles each range that an unsettled one of `other` reaches into. Neither changes its width for that.
  void merge_flags(const RangeDigests& other);
  void widen_to(int shift);
  // Spans must be sorted, and must not cut a range.
  void forget(const std::vector<Span>& spans);

  [[nodiscard]] int shift() const { return shift_; }
  [[nodiscard]] Span span_of(std::int64_t id) const;
  // Null if the range has no entry.
  [[nodiscard]] const Digest* find(std::int64_t id) const;
  [[nodiscard]] std::vector<std::int64_t> sorted_ids() const;
  [[nodiscard]] Digest total() const;
  // The unsettled ranges alone, without their counts and sums.
  [[nodiscard]] RangeDigests unsettled_part() const;
  [[nodiscard]] bool is_unsettled(std::int64_t position) const;
  [[nodiscard]] size_t size() const { return ranges_.size(); }
  [[nodiscard]] bool empty() const { return ranges_.empty(); }

  void encode(Buffer& out) const;
  // Gives false, and leaves this empty, if the bytes are damaged.
  bool decode(std::string_view bytes);

 private:
  int shift_ = 8;
  size_t most_ranges_ = kMostRanges;
  std::unordered_map<std::int64_t, Digest> ranges_;
};

// Whether a position lies in one of these sorted spans.
bool covers(const std::vector<Span>& spans, std::int64_t position);

}  // namespace syncline
