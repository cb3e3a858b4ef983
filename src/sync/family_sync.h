#pragma once

#include <span>
#include <vector>

#include "connector/references.h"
#include "sync/context.h"
#include "sync/task.h"

namespace syncline {

// Brings a table up to date, or several, which commit as one. So foreign keys hold at every commit whatever the order
// of the changes, and a transaction of the source shows whole. A table that fails takes with it those that foreign
// keys tie it to, in the source or by `references`. Failures go into the reports.
void sync_family(const Context& context, std::vector<Task*> tasks, std::vector<Reference> references);

}  // namespace syncline
