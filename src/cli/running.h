#pragma once

#include <vector>

#include "cli/command.h"
#include "config/job.h"
#include "sync/context.h"

namespace syncline::cli {

// Runs the jobs one after another, and those that follow side by side, into one report. A job that fails stops no
// other.
RunReport run_jobs(const std::vector<Job>& jobs, Purpose purpose, const Invocation& invocation);

bool is_for_following(const OptionSpec& spec);

// For a command that copies no rows: the options that choose tables and reach databases.
bool chooses_or_connects(const OptionSpec& spec);

}  // namespace syncline::cli
