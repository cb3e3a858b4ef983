#pragma once

#include <string>

#include "connector/schema.h"
#include "sync/table_plan.h"

namespace syncline {

// Changes exactly when the values that a type holds do.
std::string type_signature(const Type& type);

// The table that the target would make for the plan's source, under the record's names.
Table design_table(const TablePlan& plan, const Table& source, Schema& schema);

// Throws if the source or the settings have changed since `before` in a way that cannot be carried out.
void refuse_unsupported_changes(const TablePlan& plan, const TableRecord& before);

// Sets the plan's `target` and `changes`.
void plan_definition(TablePlan& plan, Schema& schema);

}  // namespace syncline
