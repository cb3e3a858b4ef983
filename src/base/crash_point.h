#pragma once

#include <string_view>

namespace syncline {

// Marks an instant that tests can hit exactly. With SYNCLINE_CRASH_AT=NAME[:N] the process kills itself the Nth time
// that it passes the point; with SYNCLINE_PAUSE_AT it stops itself there until it gets SIGCONT.
void crash_point(std::string_view name);

}  // namespace syncline
