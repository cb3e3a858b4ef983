#include "report/status.h"

#include "publish/link.h"

namespace syncline {

int exit_status_of(const Error& error) {
  if (error.kind() == ErrorKind::Usage) return kExitUsage;
  return error.kind() == ErrorKind::Held ? kExitHeld : kExitFailed;
}

int exit_status_of(const RunReport& report) {
  if (report.error) return exit_status_of(*report.error);
  for (const int status : {kExitFailed, kExitUsage, kExitHeld}) {
    for (const TableReport& table : report.tables) {
      if (table.error && exit_status_of(*table.error) == status) return status;
    }
  }
  const bool rejects = std::ranges::any_of(report.tables, [](const TableReport& t) { return t.counts.rejected > 0; });
  return rejects ? kExitRejects : kExitDone;
}

// A lock needs a person, whatever else has gone wrong.
int exit_status_of(const std::vector<Outcome>& outcomes) {
  for (const int status : {kExitHeld, kExitFailed, kExitUsage}) {
    if (std::ranges::any_of(outcomes,
                            [&](const Outcome& each) { return each.error && exit_status_of(*each.error) == status; }))
      return status;
  }
  return std::ranges::any_of(outcomes, [](const Outcome& each) { return each.waiting > 0; }) ? kExitRejects : kExitDone;
}

}  // namespace syncline
