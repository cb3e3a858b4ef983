#pragma once

#include <vector>

#include "cli/json.h"
#include "report/publishing.h"

namespace syncline::cli {

// Prints them with their errors, and gives the exit status.
int show_outcomes(const std::vector<Outcome>& outcomes, bool json);

void print_subscribers(const std::vector<SubscriberReport>& reports);
void print_log(const SubscriberReport& report, size_t most_entries);

}  // namespace syncline::cli
