#pragma once

#include <span>
#include <vector>

#include "connector/references.h"
#include "sync/context.h"
#include "sync/task.h"

namespace syncline {

// Syncs or verifies these tables on the context's threads. `references` are the target's foreign keys. All tables
// whose history is being followed commit together.
void work_on(const Context& context, std::span<Task* const> tasks, const std::vector<Reference>& references);

// The chosen tables, and those that the references tie to them.
std::vector<Task*> with_relatives(std::span<Task* const> tasks, const std::vector<Reference>& references,
                                  const std::function<bool(Task&)>& chosen);

}  // namespace syncline
