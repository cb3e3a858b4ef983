#pragma once

#include "sync/attempt.h"
#include "sync/report.h"

namespace syncline {

// Makes attempts until each table is done or trying again is of no use. It reports every failure and throws none.
RunReport run_job(Job job, Purpose purpose, const Environment& environment);

}  // namespace syncline
