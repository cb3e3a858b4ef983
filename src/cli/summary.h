#pragma once

#include "sync/report.h"

namespace syncline::cli {

int exit_status_of(const RunReport& report);

// Errors go to standard error, once for all tables that share one.
void print_errors(const RunReport& report);
void print_summary(const RunReport& report, bool dry_run);
void print_summary_json(const RunReport& report, bool dry_run);

}  // namespace syncline::cli
