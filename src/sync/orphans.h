#pragma once

#include <deque>
#include <vector>

#include "connector/references.h"
#include "sync/table_target.h"

namespace syncline {

// After tables were written with their foreign keys suspended: a row whose parent is not there, because that was
// filtered out or rejected, leaves the table and becomes a reject. Throws if the row is in none of `tables`.
void remove_orphans(const Context& context, std::deque<TableTarget>& tables, const std::vector<Reference>& references);

}  // namespace syncline
