#pragma once

#include "server/scheduler.h"
#include "server/visits.h"

namespace syncline::server {

// The helper call: starts each job that has this adapter as its source, target or subscriber, and gives a SYNC_RUN_
// constant.
std::string start_sync(Scheduler& scheduler, Visits& visits, const std::string& adapter_id, bool waits);

}  // namespace syncline::server
