#pragma once

#include "server/outside.h"
#include "server/router.h"
#include "server/scheduler.h"
#include "server/site_ends.h"
#include "server/visits.h"

// The handlers of openapi.json, by subject.

namespace syncline::server {

// They outlive the handlers.
struct Parts {
  Scheduler& scheduler;
  Outside& outside;
  SiteEnds& site_ends;
  Visits& visits;
};

void add_job_handlers(Handlers& handlers, const Parts& parts);
void add_publisher_handlers(Handlers& handlers, const Parts& parts);
// For adapters and sites.
void add_link_handlers(Handlers& handlers, const Parts& parts);
void add_metrics_handler(Handlers& handlers, const Parts& parts);

}  // namespace syncline::server
