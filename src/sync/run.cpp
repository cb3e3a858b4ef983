#include "sync/run.h"

#include <limits>

#include "base/clock.h"

namespace syncline {
namespace {

// The one place that decides what is tried again.
class Retries {
 public:
  // Gives the tables for the next attempt, and sets `cause` if it should wait first.
  std::vector<TableName> review(const RunReport& report, std::optional<Error>& cause) {
    Counts total;
    for (const TableReport& table : report.tables) total += table.counts;
    const bool wrote = total.written() > written_;
    written_ = total.written();
    if (wrote) failures_ = 0;
    // A row may be refused only because another has yet to come or go, as under a trigger that looks at other tables.
    const bool refusals_may_clear = wrote && total.refused < refused_;
    if (wrote && total.refused > 0) refused_ = total.refused;

    std::vector<TableName> tables;
    for (const TableReport& table : report.tables) {
      if (table.error && is_worth_retrying(*table.error, table.counts.written() > 0)) {
        tables.push_back(table.name);
        if (!cause) cause = table.error;
      } else if (!table.error && (table.findings.needs_recheck || (table.counts.refused > 0 && refusals_may_clear))) {
        tables.push_back(table.name);
      }
    }
    return tables;
  }

  // A run that has written a table and then loses it has been taken over, and gives way.
  [[nodiscard]] bool is_worth_retrying(const Error& error, bool has_written) const {
    if (error.kind() == ErrorKind::Contended) return !has_written && failures_ < 2;
    return error.kind() == ErrorKind::Transient && failures_ < kMostFailures;
  }

  std::chrono::milliseconds next_delay() { return std::chrono::milliseconds(std::min(100 << failures_++, 10'000)); }

 private:
  static constexpr int kMostFailures = 10;  // in a row, which takes about 45 seconds

  int failures_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t refused_ = std::numeric_limits<std::uint64_t>::max();
};

bool has_written(const RunReport& report) {
  return std::ranges::any_of(report.tables, [](const TableReport& table) { return table.counts.written() > 0; });
}

}  // namespace

RunReport run_job(Job job, Purpose purpose, const Environment& environment) {
  const Stopwatch watch;
  RunReport report;
  Retries retries;
  std::vector<TableName> tables;
  bool has_connected = false;  // until then, a failure is more likely a wrong address than a passing fault
  try {
    while (true) {
      std::optional<Error> cause;
      try {
        Attempt attempt(job, purpose, environment);
        has_connected = true;
        for (attempt.run(report, tables); attempt.has_more(); attempt.run(report, {})) job.options.reload = false;
        tables = retries.review(report, cause);
        if (tables.empty()) break;
      } catch (const Error& error) {
        if (!has_connected || !retries.is_worth_retrying(error, false)) throw;
        cause = error;
        if (tables.empty() && !has_written(report)) report = {};
        // Which of them are done is not known.
        if (tables.empty()) std::ranges::transform(report.tables, std::back_inserter(tables), &TableReport::name);
      }
      // Gives a sync that is running beside a verification the time to commit.
      if (!cause && purpose == Purpose::Verify) environment.cancellation.sleep(std::chrono::milliseconds(250));
      if (!cause) continue;
      const std::chrono::milliseconds delay = retries.next_delay();
      environment.observer.retrying(*cause, std::chrono::duration<double>(delay).count());
      environment.cancellation.sleep(delay);
    }
  } catch (...) {
    report.error = current_error();
    if (tables.empty() && !has_written(report)) report.tables.clear();  // none was begun
  }
  for (TableReport& table : report.tables) table.job = job.name;
  report.seconds = watch.seconds();
  return report;
}

}  // namespace syncline
