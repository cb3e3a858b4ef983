#pragma once

#include <string>

#include "compare/range_digests.h"
#include "sync/context.h"
#include "sync/table_plan.h"

namespace syncline {

// A census digests each row's key and cursor. Of a recent row it digests all values, since that may have changed while
// its cursor stayed the same. A horizon is the cursor value from which rows are recent.
struct Horizons {
  std::string before;  // of the stored census
  std::string after;
};

// The source as it is now, under each of the two horizons.
struct CensusPair {
  RangeDigests before;
  RangeDigests after;
};

constexpr size_t kMostCensusRanges = 65'536;

std::string find_horizon(Source& source, const TablePlan& plan);

// Starts with wide ranges, and splits only those that differ from `stored`, down to its own.
CensusPair bisect(const Context& context, Source& source, const TablePlan& plan, const Horizons& horizons,
                  RangeDigests& stored);

// Chooses ranges that suit the keys, which may set the plan's `bucketed`, and digests them all. `known` has the number
// of rows in ranges of any width.
RangeDigests fresh_census(const Context& context, Source& source, TablePlan& plan, const std::string& horizon,
                          const RangeDigests& known);

// How many rows share the range of an average row.
std::uint64_t weight_of(const RangeDigests& census);
bool is_lopsided(const RangeDigests& census);

}  // namespace syncline
