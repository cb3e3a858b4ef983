#pragma once

#include <cstdint>

#include "sync/context.h"
#include "sync/table_plan.h"

namespace syncline {

// Fills the shadow of a table that is being rebuilt with the old rows that fit it, marks and unfed columns included.
// The usual comparison then does the rest. Gives the number of marked rows that did not fit.
std::uint64_t carry_rows(const Context& context, Target& target, const TablePlan& plan);

}  // namespace syncline
