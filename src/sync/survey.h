#pragma once

#include "sync/context.h"
#include "sync/scan_state.h"
#include "sync/table_plan.h"

namespace syncline {

struct Survey {
  RangeDigests digests;     // of the source as it is; unsettled where only its rows can tell
  bool probed = false;      // the state's mark was of use
  bool afresh = false;      // the state's digests were taken from the target's rows
  bool is_skipped = false;  // all ranges are to be compared, and the digests only tell their sizes
};

// May write the rows that meet the filter, and bring the state's digests up to date with them. Gives whether it has.
using CatchUp = std::function<bool(const ChangeProbe::Range& whole_table, const std::string& filter)>;

// Asks the source's probe where it has one, and reads every row otherwise.
Survey survey_source(const Context& context, Source& source, const TablePlan& plan, const Mapping& mapping,
                     const ScanState& state, const CatchUp& catch_up);

struct SideDigests {
  RangeDigests source;
  RangeDigests target;  // of its live rows
};

// Reads every row of both sides at once, and trusts nothing that is stored.
SideDigests digest_both_sides(const Context& context, Source& source, Target& target, const TablePlan& plan,
                              const Mapping& mapping);

}  // namespace syncline
