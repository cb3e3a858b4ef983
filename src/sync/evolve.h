#pragma once

#include <string>

#include "connector/schema.h"
#include "sync/table_plan.h"

namespace syncline {

// Sets the plan's `target`, and the changes or the rebuild that lead there. Throws ErrorKind::Held if the table is
// frozen and the source's definition has changed.
void plan_definition(TablePlan& plan, Schema& schema);

// Makes the plan rebuild the table, if it does not yet.
void plan_rebuild(TablePlan& plan, Table old, std::vector<SchemaChange> steps = {});

}  // namespace syncline
