#pragma once

#include "sync/context.h"
#include "sync/table_plan.h"

namespace syncline {

// Compares every value of one table and writes nothing. If the report then says `needs_recheck`, call it again on a
// later snapshot: only differences that are still just the same count. A failure goes into the report.
void verify_table(const Context& context, TablePlan& plan, TableReport& report);

}  // namespace syncline
