#pragma once

#include <vector>

#include "base/error.h"

namespace syncline {

struct Outcome;
struct RunReport;

constexpr int kExitDone = 0;
constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;
constexpr int kExitRejects = 3;
constexpr int kExitDifferent = 4;
constexpr int kExitHeld = 5;

int exit_status_of(const Error& error);
int exit_status_of(const RunReport& report);
int exit_status_of(const std::vector<Outcome>& outcomes);

}  // namespace syncline
