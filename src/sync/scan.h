#pragma once

#include "sync/context.h"
#include "sync/table_plan.h"

namespace syncline {

// Brings one table up to date by the capture mode `scan`. A failure goes into the report.
void scan_table(const Context& context, TablePlan plan, TableReport& report);

}  // namespace syncline
