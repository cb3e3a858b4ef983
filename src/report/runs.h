#pragma once

#include "base/json.h"
#include "sync/report.h"

namespace syncline {

// Rows a second.
double rate(const Counts& counts, double seconds);
std::vector<std::string> notes_of(const TableReport& table);
Json summary_json(const RunReport& report, bool dry_run);

}  // namespace syncline
