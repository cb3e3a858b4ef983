#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "connector/schema.h"
#include "sync/table_plan.h"

namespace syncline {

// Given the fed columns that the source has lost and the names of those that it has gained, gives the new name of each
// that was only renamed.
using FindRenames = std::function<std::map<std::string, std::string>(
    const TablePlan&, const std::vector<ColumnRecord>& gone, const std::vector<std::string>& added)>;

std::string styled(const std::string& name, NameStyle style);

// Fills in the columns and the key of the plan's record: which travel, and under which names.
void plan_columns(TablePlan& plan, const Schema& schema, const std::string& default_schema,
                  const FindRenames& find_renames);

}  // namespace syncline
