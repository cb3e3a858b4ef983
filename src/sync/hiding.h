#pragma once

#include <string>
#include <vector>

#include "sync/table_plan.h"

// Keeps a masked or dropped value out of the target when names change.
namespace syncline {

// Throws if such a column has vanished from the source, or another stands in its place.
void stop_if_hidden_column_moved(const TablePlan& plan, const std::string& default_schema);

// Throws if a new table may be one of the `vanished` under another name, and would show what that one hid.
void stop_if_renamed_from(const TablePlan& plan, const std::vector<const TableRecord*>& vanished);

// Adds to the plan's scrubbed columns those that a rule hides and that the target has although they are not fed.
void scrub_unfed_columns(TablePlan& plan, const std::string& default_schema);

}  // namespace syncline
