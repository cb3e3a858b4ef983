#pragma once

#include <future>
#include <memory>

#include "server/run.h"
#include "server/series.h"

namespace syncline::server {

// What the scheduler knows of one job. Times are as in data/temporal.h.
struct JobState {
  static constexpr std::int64_t kNever = INT64_MAX;

  // `last` is the summary of its latest run, or null.
  JobState(ScheduledJob scheduled, Json last, bool paused);

  void reschedule(std::int64_t now);
  // Gives whether it is time to tell of it: a failure that lasts is told less and less often.
  bool note_failure(std::int64_t now);
  // Takes in the run that has ended. Gives its error, if that is to be told.
  std::optional<Error> conclude(std::int64_t now);
  void sample(std::int64_t now);
  [[nodiscard]] bool is_backing_off(std::int64_t now) const { return backs_off_ && now < quiet_until_; }
  [[nodiscard]] int failures() const { return failures_; }
  [[nodiscard]] Json json(std::int64_t now) const;

  ScheduledJob job;
  bool is_paused = false;
  bool is_removed = false;   // from the file, while its run is still ending
  std::string wanted_again;  // the trigger of a run that is to follow the present one
  std::int64_t due = kNever;
  std::shared_ptr<Run> run;
  std::shared_future<Json> ending;  // the present run's summary
  Series recent{2};
  Series day{300};

 private:
  [[nodiscard]] std::optional<double> lag_seconds(const Run::State& live, std::int64_t now) const;

  [[nodiscard]] std::int64_t longest_pause() const;

  Json last_run_;
  bool was_cut_short_ = false;  // by the end of an earlier server
  std::int64_t last_start_ = 0;
  std::optional<std::int64_t> as_of_;
  int failures_ = 0;  // in a row
  std::int64_t quiet_until_ = 0;
  bool backs_off_ = false;
  // Since the server started.
  Counts counts_;
  std::uint64_t moved_rows_ = 0;
  std::uint64_t errors_ = 0;
  std::map<std::string, std::uint64_t> runs_;  // by status
};

}  // namespace syncline::server
