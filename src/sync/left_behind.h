#pragma once

#include "sync/report.h"
#include "sync/table_plan.h"

namespace syncline {

// Under --ddl full: notes each part of the source's table that the plan will not give the target's.
void list_left_behind(const TablePlan& plan, TableReport& report);

}  // namespace syncline
