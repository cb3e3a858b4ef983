#include "compare/slices.h"

#include <algorithm>
#include <utility>

namespace syncline {

std::vector<Slice> plan_slices(RangeDigests& stored, RangeDigests& source, Wanted wanted, std::uint64_t most_rows) {
  constexpr size_t kMostSpans = 500;  // in one statement
  stored.widen_to(source.shift());
  source.widen_to(stored.shift());
  std::vector<std::int64_t> ids;
  std::ranges::set_union(stored.sorted_ids(), source.sorted_ids(), std::back_inserter(ids));
  if (ids.empty() && wanted == Wanted::All) return {{.spans = {Span()}}};

  std::vector<Slice> slices;
  std::uint64_t weight = 0;
  bool span_open = false;
  std::int64_t gap_first = Span::kLowest;  // just after the range before
  for (const std::int64_t id : ids) {
    const RangeDigests::Digest* before = stored.find(id);
    const RangeDigests::Digest* now = source.find(id);
    const Span range = stored.span_of(id);
    const bool same = before != nullptr && now != nullptr && before->matches(*now);
    const bool take = wanted == Wanted::All || (wanted == Wanted::Different ? !same : before == nullptr);
    const bool cut = take && (slices.empty() ||
                              (most_rows > 0 && (weight >= most_rows || slices.back().spans.size() >= kMostSpans)));
    if (span_open && (!take || cut)) {
      slices.back().spans.back().last = range.first - 1;
      gap_first = range.first;
      span_open = false;
    }
    if (cut) {
      slices.emplace_back();
      weight = 0;
    }
    if (take) {
      if (!std::exchange(span_open, true)) slices.back().spans.push_back({.first = gap_first});
      const std::uint64_t rows = now == nullptr ? 0 : now->rows;
      slices.back().source_rows += rows;
      weight += std::max(rows, before == nullptr ? 0 : before->rows);
    }
    if (range.last < Span::kHighest) gap_first = range.last + 1;
  }
  return slices;
}

}  // namespace syncline
