#pragma once

#include "connector/schema.h"
#include "sync/table_plan.h"

namespace syncline {

// The table that the target would make for `source`, which is the plan's or a variant of it.
Table design_table(const TablePlan& plan, const Table& source, Schema& schema);

}  // namespace syncline
