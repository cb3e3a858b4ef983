#include "server/run.h"

#include "data/temporal.h"
#include "report/publishing.h"
#include "report/runs.h"
#include "report/status.h"
#include "sync/follow.h"
#include "sync/run.h"

namespace syncline::server {
namespace {

std::int64_t seconds_ago(double seconds) {
  return temporal::now() - static_cast<std::int64_t>(seconds * temporal::kMicrosPerSecond);
}

Error about(const std::string& subject, const Error& error) {
  return {error.kind(), subject + ": " + error.what(), error.hint()};
}

std::optional<Error> first_error(const RunReport& report) {
  if (report.error) return report.error;
  for (const TableReport& table : report.tables) {
    if (table.error) return about("table " + table.name.display(), *table.error);
  }
  return std::nullopt;
}

bool has_sound_table(const RunReport& report) {
  return std::ranges::any_of(report.tables, [](const TableReport& table) { return !table.error; });
}

}  // namespace

Run::Run(std::int64_t run_id, ScheduledJob scheduled, std::string trigger, OnTrouble on_trouble)
    : id(run_id),
      job(std::move(scheduled)),
      started_at(temporal::now()),
      trigger_(std::move(trigger)),
      on_trouble_(std::move(on_trouble)) {}

Json Run::sync(const Job& work, const Environment& environment) {
  const bool follows = job.schedule.follows && !work.options.dry_run;
  const RunReport report = follows ? follow_job(work, environment) : run_job(work, Purpose::Sync, environment);
  const std::lock_guard lock(mutex_);
  state_.counts = {};
  for (const TableReport& table : report.tables) state_.counts += table.counts;
  state_.error = first_error(report);
  state_.log = report.log;
  if (!follows && !state_.error) state_.as_of = started_at;
  return summary_json(report, work.options.dry_run);
}

Json Run::publish_with(const Publishing& work, const Means& means, const Environment& environment) {
  PublishOptions options{.names = work.subscribers,
                         .on_service_lock = {work.on_service_lock, means.folder},
                         .max_delete = work.run.max_delete,
                         .parallel = work.run.parallel,
                         .memory_bytes = work.run.memory_bytes,
                         .open_other = means.open_site};
  options.export_limit = work.export_limit.value_or(options.export_limit);
  if (job.schedule.follows) options.every = job.schedule.every.value_or(std::chrono::seconds(1));
  return outcomes_json(publish(work.database, options, environment, [this](const Outcome& each) { on_cycle(each); }));
}

Json Run::carry_out(const Means& means) {
  const Environment environment{means.drivers, cancellation, *this};
  Json report;
  try {
    const Job* work = std::get_if<Job>(&job.work);
    report =
        work != nullptr ? sync(*work, environment) : publish_with(std::get<Publishing>(job.work), means, environment);
  } catch (...) {
    const Error error = current_error();
    report = {{"exit_status", exit_status_of(error)}, {"error", json_of(error)}};
    const std::lock_guard lock(mutex_);
    state_.error = error;
  }
  const std::lock_guard lock(mutex_);
  const int status = report.at("exit_status");
  status_ = status == kExitHeld ? "held" : "failed";
  if (status == kExitDone || status == kExitRejects) status_ = status == kExitDone ? "done" : "attention";
  if (cancellation.requested() && (job.schedule.follows || state_.error)) {
    status_ = "stopped";
    state_.error.reset();
  }
  seconds_ = watch_.seconds();
  passes_.clear();
  return report;
}

void Run::on_cycle(const Outcome& outcome) {
  std::unique_lock lock(mutex_);
  state_.counts += outcome.imported;
  state_.counts += outcome.exported;
  state_.has_worked = state_.has_worked || !outcome.error;
  Served& served = served_[outcome.name];
  served.status = outcome.status;
  served.waiting = outcome.waiting;
  served.error = outcome.error ? std::optional(about("subscriber " + outcome.name, *outcome.error)) : std::nullopt;
  if (outcome.status == Outcome::Status::Done) served.as_of = seconds_ago(outcome.seconds);
  // One that has been removed is served no more.
  if (outcome.error && outcome.error->code() == kRemoved) served_.erase(outcome.name);
  state_.error.reset();
  state_.waiting = 0;
  std::int64_t oldest = temporal::now();
  for (const auto& [name, each] : served_) {
    if (!state_.error) state_.error = each.error;
    state_.waiting += each.waiting;
    if (each.status != Outcome::Status::Inactive) oldest = std::min(oldest, each.as_of);
  }
  state_.as_of = oldest > 0 ? std::optional(oldest) : std::nullopt;
  lock.unlock();
  if (job.schedule.follows && outcome.error && outcome.error->code() != kRemoved)
    on_trouble_(about("subscriber " + outcome.name, *outcome.error));
}

void Run::planned(size_t tables, std::uint64_t /*rows*/) {
  const std::lock_guard lock(mutex_);
  tables_ = tables;
  finished_tables_ = 0;
}

void Run::started(const Table& table, const char* activity, std::uint64_t rows) {
  const std::lock_guard lock(mutex_);
  passes_[table.name] = {activity, 0, rows};
}

void Run::advanced(const Table& table, std::uint64_t rows) {
  const std::lock_guard lock(mutex_);
  Pass& pass = passes_[table.name];
  pass.rows += rows;
  if (pass.activity == "copying") state_.moved_rows += rows;
}

void Run::finished(const TableReport& report) {
  const std::lock_guard lock(mutex_);
  passes_.erase(report.name);
  finished_tables_ = std::min(finished_tables_ + 1, tables_);
  if (has_rounds_) return;  // which have the totals
  // A later attempt's counts include those of the earlier.
  const Counts earlier = std::exchange(counted_[report.name], report.counts);
  for (const auto count : {&Counts::inserted, &Counts::updated, &Counts::deleted})
    state_.counts.*count += report.counts.*count - std::min(report.counts.*count, earlier.*count);
}

void Run::retrying(const Error& error, double /*delay_seconds*/) {
  if (!job.schedule.follows) return;
  {
    const std::lock_guard lock(mutex_);
    state_.error = error;
    passes_.clear();
  }
  on_trouble_(error);
}

void Run::following(const RunReport& report, const Counts& total, double lag_seconds) {
  std::optional<Error> error = first_error(report);
  if (error && error->kind() == ErrorKind::Cancelled) return;
  {
    const std::lock_guard lock(mutex_);
    has_rounds_ = true;
    passes_.clear();
    state_.counts = total;
    state_.log = report.log;
    state_.error = error;
    state_.has_worked = state_.has_worked || has_sound_table(report);
    if (!error) state_.as_of = seconds_ago(lag_seconds);
  }
  if (error) on_trouble_(*error);
}

Run::State Run::state() const {
  const std::lock_guard lock(mutex_);
  State state = state_;
  state.moved_rows = std::max(state.moved_rows, state.counts.written());
  return state;
}

Json Run::summary() const {
  const std::lock_guard lock(mutex_);
  Json summary = {{"id", id},
                  {"job", job.name},
                  {"trigger", trigger_},
                  {"status", status_},
                  {"started", time_json(started_at)},
                  {"seconds", seconds_.value_or(watch_.seconds())}};
  summary.update(counts_json(state_.counts));
  summary.update({{"rejected", state_.counts.rejected},
                  {"lag_bytes", state_.log ? Json(state_.log->behind_bytes) : Json()},
                  {"retained_bytes", state_.log ? Json(state_.log->retained_bytes) : Json()},
                  {"waiting_conflicts", state_.waiting},
                  {"error", state_.error ? json_of(*state_.error) : Json()}});
  return summary;
}

Json Run::progress() const {
  const std::lock_guard lock(mutex_);
  Json passes = Json::array();
  for (const auto& [table, pass] : passes_) {
    passes.push_back({{"table", table.display()},
                      {"activity", pass.activity},
                      {"rows", pass.rows},
                      {"expected_rows", pass.expected_rows}});
  }
  Json subscribers = Json::object();
  for (const auto& [name, each] : served_) subscribers[name] = name_of(each.status);
  return {{"tables", tables_}, {"finished_tables", finished_tables_}, {"passes", passes}, {"subscribers", subscribers}};
}

}  // namespace syncline::server
