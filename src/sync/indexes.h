#pragma once

#include "sync/names.h"
#include "sync/table_plan.h"

namespace syncline {

// For a table that Syncline created: adds the source's indexes to the plan, and drops those of ours that it has lost.
void plan_indexes(TablePlan& plan, const Schema& schema, Namespace& names);

}  // namespace syncline
