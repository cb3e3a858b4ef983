#include "server/job_state.h"

#include <fmt/core.h>

#include "data/temporal.h"
#include "report/publishing.h"

namespace syncline::server {
namespace {

using temporal::kMicrosPerSecond;

constexpr std::int64_t kUnixSeconds = 946'684'800;  // at the start of data/temporal.h's count
constexpr std::int64_t kLongestPause = 300 * kMicrosPerSecond;

Json schedule_json(const Schedule& schedule) {
  return {{"follow", schedule.follows},
          {"every_seconds", schedule.every ? Json(std::chrono::duration<double>(*schedule.every).count()) : Json()},
          {"cron", schedule.cron ? Json(schedule.cron->display()) : Json()}};
}

}  // namespace

JobState::JobState(ScheduledJob scheduled, Json last, bool paused)
    : job(std::move(scheduled)), is_paused(paused), last_run_(std::move(last)) {
  if (!last_run_.is_null())
    was_cut_short_ = !paused && (last_run_.at("status") == "stopped" || last_run_.at("status") == "interrupted");
  if (last_run_.is_null() || (last_run_.at("status") != "done" && last_run_.at("status") != "attention")) return;
  as_of_ = temporal::parse_timestamp(last_run_.at("started").get<std::string>(), true);
  last_start_ = as_of_.value_or(0);
}

std::int64_t JobState::longest_pause() const {
  return std::max<std::int64_t>(kLongestPause, job.schedule.every ? job.schedule.every->count() * 1000 : 0);
}

void JobState::reschedule(std::int64_t now) {
  const std::int64_t earliest = backs_off_ ? std::clamp(quiet_until_, now, now + longest_pause()) : now;
  const Schedule& schedule = job.schedule;
  due = kNever;
  if (schedule.follows || (schedule.every && backs_off_) || (schedule.cron && was_cut_short_)) {
    due = earliest;
  } else if (schedule.every) {
    due = std::max(earliest, std::min(last_start_, now) + schedule.every->count() * 1000);
  } else if (schedule.cron) {
    const std::chrono::sys_seconds after(std::chrono::seconds(earliest / kMicrosPerSecond + kUnixSeconds));
    due = (schedule.cron->next_after(after).time_since_epoch().count() - kUnixSeconds) * kMicrosPerSecond;
  }
}

bool JobState::note_failure(std::int64_t now) {
  ++errors_;
  if (now < quiet_until_) return false;
  if (now > quiet_until_ + kLongestPause && job.schedule.follows) failures_ = 0;
  quiet_until_ = now + std::min(kMicrosPerSecond << std::min(++failures_, 24), longest_pause());
  return true;
}

std::optional<Error> JobState::conclude(std::int64_t now) {
  const std::shared_ptr<Run> ended = std::move(run);
  const Run::State state = ended->state();
  was_cut_short_ = false;
  last_run_ = ended->summary();
  counts_ += state.counts;
  moved_rows_ += state.moved_rows;
  ++runs_[last_run_.at("status")];
  if (state.as_of) as_of_ = state.as_of;
  if (last_run_.at("status") != "stopped") last_start_ = ended->started_at;
  // One subscriber that is away does not slow the others down.
  backs_off_ = state.error && (job.schedule.follows || !state.has_worked);
  if (!state.error) quiet_until_ = failures_ = 0;
  const bool tells = state.error && note_failure(now);
  reschedule(now);
  return tells ? state.error : std::nullopt;
}

std::optional<double> JobState::lag_seconds(const Run::State& live, std::int64_t now) const {
  const std::optional<std::int64_t> as_of = live.as_of && job.schedule.follows ? live.as_of : as_of_;
  if (!as_of) return std::nullopt;
  return std::max(0.0, static_cast<double>(now - *as_of) / kMicrosPerSecond);
}

void JobState::sample(std::int64_t now) {
  const Run::State live = run ? run->state() : Run::State();
  if (job.schedule.follows && live.has_worked && !live.error && now > quiet_until_) failures_ = 0;
  for (Series* series : {&recent, &day})
    series->add(now / kMicrosPerSecond + kUnixSeconds, lag_seconds(live, now), moved_rows_ + live.moved_rows);
}

Json JobState::json(std::int64_t now) const {
  const Run::State live = run ? run->state() : Run::State();
  const Job* sync = std::get_if<Job>(&job.work);
  Json present = run ? run->summary() : Json();
  if (run) present["progress"] = run->progress();
  Counts counts = counts_;
  counts += live.counts;
  Json totals = counts_json(counts);
  totals.update({{"errors", errors_}, {"runs", runs_}});
  const std::optional<double> lag = lag_seconds(live, now);
  const char* idle = is_paused ? "paused" : "idle";
  return {{"name", job.name},
          {"kind", sync != nullptr ? "sync" : "publisher"},
          {"source", (sync != nullptr ? sync->source : std::get<Publishing>(job.work).database).display()},
          {"target", sync != nullptr ? Json(sync->target.display()) : Json()},
          {"schedule", schedule_json(job.schedule)},
          {"state", run ? "running" : idle},
          {"paused", is_paused},
          {"next_run", time_json(run || is_paused || due == kNever ? 0 : due)},
          {"failures", failures_},
          {"lag_seconds", lag ? Json(*lag) : Json()},
          {"totals", totals},
          {"run", present},
          {"last_run", last_run_}};
}

}  // namespace syncline::server
