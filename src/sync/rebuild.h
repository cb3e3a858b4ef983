#pragma once

#include "sync/context.h"
#include "sync/table_plan.h"

namespace syncline {

// Fills the shadow of a table that is being rebuilt with the old rows that fit it, marks and unfed columns included.
// The usual comparison then does the rest. It notes what is left behind, and throws if that is something that only
// the target has and that no setting gave up.
void carry_rows(const Context& context, Target& target, const TablePlan& plan, TableReport& report);

}  // namespace syncline
