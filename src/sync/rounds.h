#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "base/clock.h"
#include "sync/attempt.h"

namespace syncline {

// Decides which tables of an attempt are looked at when, while a run follows. Whatever takes long is done the more
// rarely, so the source's load stays a fraction of the time.
class Rounds {
 public:
  // `definitions` are from before the attempt read the catalogue, and `seconds` is how long it ran.
  Rounds(Attempt& attempt, RunReport& report, const SyncOptions& options, Source::Definitions definitions,
         double seconds);

  // Gives false if the plans no longer hold, or a table has failed.
  bool run_one();
  // Tells both sides how far the run has come.
  void report_progress(bool all);

  [[nodiscard]] std::chrono::milliseconds pause() const { return pause_; }
  // The time of the last snapshot that the target has caught up with; see data/temporal.h.
  [[nodiscard]] std::int64_t as_of() const { return as_of_; }

 private:
  struct Timer {
    double period_seconds = 0;
    Stopwatch since;

    [[nodiscard]] bool is_due() const { return since.seconds() >= period_seconds; }
  };
  struct Schedule {
    Timer look;  // without a history, which says when
    Timer thorough;
    double last_thorough_seconds = 0;
    double idle_seconds = 0;
    Counts counts;
    double seconds = 0;
  };

  std::vector<Task*> choose(bool glances);
  // Whether a history or a log says when it has changed.
  [[nodiscard]] bool is_announced(const Task* task) const { return tags_.contains(task) || task->backlog != nullptr; }
  [[nodiscard]] bool plans_hold(std::span<Task* const> tasks);
  // Gives whether it was written to.
  bool reschedule(const Task& task);
  [[nodiscard]] double thorough_period(double seconds) const;

  Attempt& attempt_;
  RunReport& report_;
  const SyncOptions& options_;
  Source::Definitions definitions_;
  std::vector<Task*> tasks_;
  std::map<const Task*, Schedule> schedules_;
  std::map<const Task*, Tag> tags_;
  std::string position_;
  Timer glance_{1};  // at all definitions, and at each table of the history
  Timer progress_{1};
  Timer presence_;
  Timer positions_{5};  // in the log, of the tables that have had no changes
  bool has_news_ = false;
  std::chrono::milliseconds pause_{10};
  std::int64_t as_of_;
};

}  // namespace syncline
