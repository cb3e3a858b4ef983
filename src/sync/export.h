#pragma once

#include <span>

#include "sync/context.h"
#include "sync/task.h"

namespace syncline {

// Syncs or verifies tables whose target is an Outlet.
void export_tables(const Context& context, std::span<Task* const> tasks);

}  // namespace syncline
