#pragma once

#include "connector/source.h"
#include "sync/table_plan.h"

namespace syncline {

// Whether a column that is about to be made has no declared type, so that its values must choose one.
bool has_undeclared_columns(const TablePlan& plan);

// Reads the table's loose columns, and changes the plan so that each gets the narrowest type that holds all its values:
// its present one, then a larger number, then text.
void widen_for_values(TablePlan& plan, Source& source, Schema& schema, size_t batch_bytes);

}  // namespace syncline
