#pragma once

#include "config/job.h"
#include "sync/context.h"

namespace syncline {

// Syncs until the environment's cancellation is requested, and then reports the totals. It gives up only on what is
// wrong from the start; after that it outlasts every failure.
RunReport follow_job(const Job& job, const Environment& environment);

}  // namespace syncline
