#pragma once

#include <span>

#include "connector/references.h"
#include "sync/context.h"
#include "sync/table_plan.h"

namespace syncline {

struct Task {
  TablePlan plan;
  TableReport* report = nullptr;
};

// Brings a table up to date, or several that foreign keys tie together. Those commit as one, so the keys hold at every
// commit whatever the order of the changes, and they fail as one. Failures go into the reports.
void sync_family(const Context& context, std::span<Task* const> tasks, const std::vector<Reference>& references);

}  // namespace syncline
