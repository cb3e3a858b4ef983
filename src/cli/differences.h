#pragma once

#include "cli/json.h"
#include "sync/report.h"

// Showing what `verify` found.
namespace syncline::cli {

// Of a report without errors or rejects.
int verdict_of(const RunReport& report);
void print_differences(const RunReport& report);
Json differences_json(const RunReport& report);

}  // namespace syncline::cli
