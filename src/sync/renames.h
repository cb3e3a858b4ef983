#pragma once

#include "connector/source.h"
#include "connector/target.h"
#include "sync/columns.h"

namespace syncline {

// A FindRenames. Not every engine gives a column a lasting identity, and a dump loses it, so the values decide: a new
// column is an old one renamed if most of a sample of the old one's values stand in it, under the same keys.
std::map<std::string, std::string> find_renames(Source& source, Target& target, const TablePlan& plan,
                                                const std::vector<ColumnRecord>& gone,
                                                const std::vector<std::string>& added);

}  // namespace syncline
