#pragma once

#include "cli/json.h"
#include "cli/output.h"
#include "report/runs.h"

namespace syncline::cli {

// Errors go to standard error, once for all tables that share one.
void print_errors(const RunReport& report);
void print_summary(const RunReport& report, bool dry_run);

// The table's name, with its job's where there are several.
std::string label_of(const RunReport& report, const TableReport& table);

}  // namespace syncline::cli
