#include "sync/rounds.h"

#include "data/temporal.h"
#include "sync/silence.h"
#include "sync/work.h"

namespace syncline {
namespace {

constexpr std::chrono::milliseconds kShortestPause(20);
constexpr std::chrono::milliseconds kLongestPause(200);
constexpr double kLongestIdleSeconds = 2;

}  // namespace

Rounds::Rounds(Attempt& attempt, RunReport& report, const SyncOptions& options, Source::Definitions definitions,
               double seconds)
    : attempt_(attempt),
      report_(report),
      options_(options),
      definitions_(std::move(definitions)),
      tasks_(attempt.tasks()),
      position_(attempt.position()),
      presence_{60},
      as_of_(temporal::now() - static_cast<std::int64_t>(seconds * temporal::kMicrosPerSecond)) {
  for (const Task* task : tasks_) {
    const TableReport& table = *task->report;
    schedules_[task] = {.thorough = {thorough_period(table.seconds)},
                        .last_thorough_seconds = table.seconds,
                        .counts = table.counts,
                        .seconds = table.seconds};
    if (task->plan.capture.mode != Capture::Trigger) continue;
    tags_[task] = task->plan.watch().tag();
    presence_.period_seconds =
        std::min(presence_.period_seconds, static_cast<double>(task->plan.options.retention_seconds) / 4);
  }
}

double Rounds::thorough_period(double seconds) const {
  return options_.reconcile_seconds ? static_cast<double>(*options_.reconcile_seconds) : std::max(5.0, 20 * seconds);
}

std::vector<Task*> Rounds::choose(bool glances) {
  std::set<Tag> changed;
  if (!tags_.empty()) {
    ChangeFeed& feed = *attempt_.source().feed();
    std::vector<Tag> tags;
    tags.reserve(tags_.size());
    for (const auto& entry : tags_) tags.push_back(entry.second);
    const std::string from = std::exchange(position_, feed.position());
    changed = feed.changed(tags, from);
  }
  LogBacklog* backlog = attempt_.backlog();
  if (backlog != nullptr) backlog->read();
  const bool saves_positions = positions_.is_due();
  return with_relatives(tasks_, attempt_.references(), [&](Task& task) {
    const Schedule& schedule = schedules_.at(&task);
    const Capture mode = task.plan.capture.mode;
    task.thorough = schedule.thorough.is_due();
    if (mode == Capture::Trigger) return task.thorough || glances || changed.contains(tags_.at(&task));
    if (mode == Capture::Log) {
      const LogBacklog::News news = backlog->news(task);
      task.saves_position = saves_positions;
      return task.thorough || saves_positions || news.changes > 0 || news.doubt;
    }
    return schedule.look.is_due() || (task.thorough && mode != Capture::Scan);
  });
}

bool Rounds::plans_hold(std::span<Task* const> tasks) {
  std::vector<TableName> names;
  for (const Task* task : tasks) names.push_back(task->plan.source.name);
  Source::Definitions now = attempt_.source().definitions(names);
  return std::ranges::all_of(names, [&](const TableName& name) { return now[name] == definitions_[name]; });
}

bool Rounds::reschedule(const Task& task) {
  Schedule& schedule = schedules_.at(&task);
  const TableReport& table = *task.report;
  const double seconds = table.seconds - std::exchange(schedule.seconds, table.seconds);
  const Counts before = std::exchange(schedule.counts, table.counts);
  const bool wrote = table.counts.written() > before.written();
  if (task.thorough) {
    schedule.thorough = {thorough_period(seconds)};
    schedule.last_thorough_seconds = seconds;
  } else if (table.counts.rejected > before.rejected) {
    // It may only be waiting for a delete or a late commit that a quick look does not see.
    schedule.thorough.period_seconds = std::min(schedule.thorough.period_seconds, 4 * schedule.last_thorough_seconds);
  }
  schedule.idle_seconds = wrote ? 0 : std::clamp(2 * schedule.idle_seconds, 0.05, kLongestIdleSeconds);
  const bool was_look = !task.thorough || task.plan.capture.mode == Capture::Scan;
  if (was_look) schedule.look = {std::max(schedule.idle_seconds, (wrote ? 1 : 4) * seconds)};
  return wrote;
}

bool Rounds::run_one() {
  Source& source = attempt_.source();
  const Stopwatch watch;
  const bool glances = glance_.is_due();
  if (glances && source.definitions({}) != definitions_) return false;
  if (!tags_.empty()) source.feed()->seal();
  const std::int64_t started = temporal::now();
  source.renew();
  const std::vector<Task*> chosen = choose(glances);
  Silence silence;  // a round is too short to show its steps
  if (!chosen.empty() && !(plans_hold(chosen) && attempt_.work_again(chosen, silence))) return false;
  source.release();
  if (std::ranges::any_of(chosen, [](const Task* task) { return task->report->error.has_value(); })) return false;

  bool wrote = false;
  double writing_seconds = 0;
  for (const Task* task : chosen) {
    const double before = schedules_.at(task).seconds;
    if (!reschedule(*task) && !task->thorough && is_announced(task)) continue;
    wrote = wrote || schedules_.at(task).idle_seconds == 0;
    writing_seconds += task->report->seconds - before;
  }
  if (std::ranges::any_of(chosen, [](const Task* task) { return task->backlog != nullptr && task->saves_position; }))
    positions_ = {std::clamp(50 * watch.seconds(), 5.0, 60.0)};
  if (glances) glance_ = {std::max(1.0, 20 * (watch.seconds() - writing_seconds))};
  pause_ = wrote ? kShortestPause : std::min(2 * pause_, kLongestPause);
  has_news_ = has_news_ || wrote;
  // A table without a history is only as fresh as its last look.
  double stalest_seconds = 0;
  for (const auto& [task, schedule] : schedules_) {
    if (!is_announced(task)) stalest_seconds = std::max(stalest_seconds, schedule.look.since.seconds());
  }
  as_of_ = started - static_cast<std::int64_t>(stalest_seconds * temporal::kMicrosPerSecond);
  if (progress_.is_due() && (has_news_ || progress_.since.seconds() > 3)) report_progress(presence_.is_due());
  return true;
}

void Rounds::report_progress(bool all) {
  const Stopwatch watch;
  attempt_.hand_in_receipts(report_, all);
  attempt_.record_history(as_of_);
  if (all) {
    attempt_.finish_tables();
    presence_.since = {};
  }
  has_news_ = false;
  progress_ = {std::clamp(20 * watch.seconds(), 1.0, 10.0)};
}

}  // namespace syncline
