#pragma once

#include <cstdint>
#include <vector>

#include "compare/range_digests.h"

namespace syncline {

// Positions that are read and compared in one go.
struct Slice {
  std::vector<Span> spans;  // sorted
  std::uint64_t source_rows = 0;
};

enum class Wanted : std::uint8_t {
  Different,  // ranges whose digests do not match
  Unstored,   // ranges of which the target has nothing
  All,
};

// Cuts the wanted ranges into slices of about `most_rows`; with 0 there is at most one. A span reaches out to the next
// range that is not wanted, so it also holds rows of which no digest knows. Both sets get the same width first.
std::vector<Slice> plan_slices(RangeDigests& stored, RangeDigests& source, Wanted wanted, std::uint64_t most_rows);

}  // namespace syncline
