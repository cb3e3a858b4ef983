#pragma once

#include <span>

#include "connector/change_log.h"
#include "sync/context.h"
#include "sync/task.h"

namespace syncline {

// As SetUp, for `log`. It comes first, since it may leave a table to `scan`.
class LogSetUp {
 public:
  // In the snapshot. Without a log it does nothing. A table's failure goes into its report.
  LogSetUp(ChangeLog* log, const Identity& target, std::span<Task* const> tasks);

  [[nodiscard]] bool is_needed() const { return !plan_.is_ready; }
  [[nodiscard]] bool starts_afresh() const { return plan_.starts_afresh; }
  // Puts the statements into the report. The tables are scanned.
  void describe(RunReport& report);
  // Needs the snapshot released.
  void carry_out(RunReport& report, double patience_seconds, const Environment& environment);
  // A table that still lacks something fails.
  void conclude();

 private:
  void fail_all(const Error& error);

  ChangeLog* log_;
  std::vector<Task*> tasks_;  // under `log`
  ChangeLog::Plan plan_;
};

}  // namespace syncline
