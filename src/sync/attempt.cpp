#include "sync/attempt.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "state/history.h"
#include "sync/export.h"
#include "sync/set_up.h"
#include "sync/table_target.h"
#include "sync/work.h"

namespace syncline {
namespace {

using Action = SchemaChange::Action;

// A server may allow fewer connections than --parallel asks for.
template <class Open>
auto spare(Open open) {
  return [open]() -> decltype(open()) {
    try {
      return open();
    } catch (const Error&) {
      return nullptr;
    }
  };
}

// Each table takes a few round trips, in which neither side works.
constexpr size_t kFarConnections = 12;
bool is_mostly_waiting(size_t tables, Target& target) {
  if (tables < 32 || !target.leaves_room() || target.store().format() == 0) return false;
  for (int probe = 0; probe < 3; ++probe) {
    const Stopwatch watch;
    target.store().annex("");
    if (watch.seconds() < kFarSeconds) return false;
  }
  return true;
}

}  // namespace

Attempt::Attempt(const Job& job, Purpose purpose, const Environment& environment)
    : job_(job),
      purpose_(purpose),
      environment_(environment),
      source_way_(job.source, environment.cancellation),
      target_way_(job.target, environment.cancellation),
      opening_(std::async(
          job.source.hosts.empty() || job.target.hosts.empty() ? std::launch::deferred : std::launch::async,
          [this] { return environment_.drivers.open_target(target_way_.address(), environment_.cancellation); })),
      source_(environment.drivers.open_source(source_way_.address(), environment.cancellation)),
      target_(opening_.get()),
      pacer_(job.options.max_rate, environment.cancellation) {
  if (source_->identity().is_same_as(target_->identity()) && !job.source.is_stream() && job.source.scheme != "script") {
    throw Error(ErrorKind::Usage, "the source and the target are the same database", "Name another target.");
  }
  if (purpose == Purpose::Verify || purpose == Purpose::Repair || job.options.reload || job.options.adopt)
    target_->distrust_cache();
}

std::vector<Task*> Attempt::tasks() {
  std::vector<Task*> tasks;
  for (Task& task : tasks_) {
    if (!task.report->error) tasks.push_back(&task);
  }
  return tasks;
}

void Attempt::drop_keys() {
  for (const Reference& reference : keys_.drops) {
    const auto task = std::ranges::find_if(tasks_, [&](const Task& t) {
      return t.plan.target.name == reference.child || t.plan.target.name == reference.key.parent;
    });
    if (task == tasks_.end()) continue;
    make_change(target_->schema(), {.name = reference.child},
                {.action = Action::DropForeignKey, .foreign_key = reference.key}, job_.options.dry_run, *task->report);
  }
}

void Attempt::run(RunReport& report, const std::vector<TableName>& only) {
  plan_and_set_up(report, only);
  const bool writes = purpose_ != Purpose::Verify;
  const auto is_logged = [](const Task* task) { return task->plan.capture.mode == Capture::Log; };
  if (const std::vector<Task*> all = tasks(); std::ranges::any_of(all, is_logged)) {
    std::erase_if(logged_records_, [&](const TableRecord& record) {
      return std::ranges::any_of(tasks_,
                                 [&](const Task& task) { return task.plan.source.name == record.source_table; });
    });
    backlog_.emplace(*log_, all, *target_, logged_records_, job_.options, only_stands_).read();
    crash_point("log-read");
  }
  if (writes) drop_keys();
  if (!tasks_.empty()) work(tasks(), false, *observer_);
  if (!writes) return;
  if (source_->intake() != nullptr) conclude_intake(report);
  if (job_.options.follow || receipts_ || backlog_) release_source();
  finish_tables();
  if (job_.options.dry_run) return;
  hand_in_receipts(report, true);
  if (has_more_ && since_history_ && since_history_->seconds() < 2) return;
  record_history(source_->intake() != nullptr ? source_->intake()->reading().as_of : 0);
  since_history_.emplace();
}

// If the connection is lost, the tables have said so.
void Attempt::release_source() {
  try {
    source_->release();
  } catch (const Error&) {
    receipts_.reset();
  }
}

void Attempt::work(std::span<Task* const> tasks, bool is_round, Observer& observer) {
  SyncOptions options = job_.options;
  if (!is_round && !options.is_parallel_given && is_mostly_waiting(tasks.size(), *target_))
    options.parallel = kFarConnections;
  const size_t connections = is_round ? 1 : options.parallel;
  const size_t writers = target_->concurrent() ? connections : 1;
  const bool exports = target_->outlet() != nullptr;
  const bool saves = commits_as_one();
  const Source* leader = source_.get();
  const Target* first = target_.get();
  Pool<Source> sources(std::move(source_), connections, spare([leader] { return leader->fork(); }));
  Pool<Target> targets(std::move(target_), writers, spare([this] {
                         return environment_.drivers.open_target(target_way_.address(), environment_.cancellation);
                       }));
  const Context context{
      options,
      purpose_,
      environment_.cancellation,
      observer,
      sources,
      targets,
      pacer_,
      std::clamp<size_t>(tasks.size(), 1, writers),
      [this, saves](Target& target, Source& source) { return saves && save_progress(target, source); }};
  exports ? export_tables(context, tasks) : work_on(context, tasks, keys_.remaining);
  source_ = sources.withdraw(leader);
  target_ = targets.withdraw(first);
}

bool Attempt::work_again(std::span<Task* const> tasks, Observer& observer) {
  if (receipts_ && !receipts_->read(tasks)) return false;
  for (Task* task : tasks) task->plan.profiled = false;
  work(tasks, true, observer);
  return std::ranges::all_of(tasks, [](const Task* task) { return task->report->statements.empty(); });
}

// The rows are safe without it. The history only stays for longer.
void Attempt::hand_in_receipts(RunReport& report, bool all) {
  std::vector<Task*> tasks;
  tasks.reserve(tasks_.size());
  for (Task& task : tasks_) tasks.push_back(&task);
  try {
    if (receipts_) insist([&] { receipts_->hand_in(tasks, all); }, job_.options.follow ? 0 : 2, environment_);
    if (!backlog_) return;
    crash_point("before-acknowledging");
    if (aside_ == nullptr || aside_->tables.empty()) backlog_->acknowledge();
    report.log = lag_ = log_->lag();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Failed && !error.code().empty())
      report.note(fmt::format("The source's history could not be purged: {}", error.what()));
  }
}

void Attempt::finish_tables() {
  Target& target = *target_;
  for (Task& task : tasks_) {
    TablePlan& plan = task.plan;
    const auto make = [&](const SchemaChange& change) {
      for_table(*task.report,
                [&] { make_change(target.schema(), plan.target, change, job_.options.dry_run, *task.report); });
    };
    for (const ForeignKey& key : std::exchange(plan.late_keys, {})) {
      const auto parent = std::ranges::find(tasks_, key.parent, [](const Task& t) { return t.plan.target.name; });
      const std::optional<Error> cause = parent == tasks_.end() ? std::nullopt : parent->report->error;
      if (!cause) make({.action = Action::AddForeignKey, .foreign_key = key});
      // The parent is tried again, and the key must come then.
      if (cause && !task.report->error &&
          (cause->kind() == ErrorKind::Transient || cause->kind() == ErrorKind::Contended))
        task.report->error = cause;
    }
    for (const ColumnRecord& names : plan.options.full_ddl ? plan.record.columns : std::vector<ColumnRecord>()) {
      SchemaChange change{.action = Action::AdvanceCounter, .column = *plan.target.column(names.target)};
      change.column.next_count = plan.source.column(names.source)->next_count;
      // Unless it was made in this run, the column is as the catalogue had it.
      if (task.report->statements.empty()) change.before = *plan.target.column(names.target);
      if (change.column.counts()) make(change);
    }
  }
}

void Attempt::record_history(std::int64_t as_of) {
  Target& target = *target_;
  std::vector<PastRun> runs;
  for (const Task& task : tasks_) {
    const TableReport& report = *task.report;
    if (task.plan.epoch == 0 || !task.plan.before) continue;
    runs.push_back({task.plan.record.id(), started_, as_of, report.seconds, std::string(report.status()),
                    report.error ? report.error->what() : "", report.counts.inserted, report.counts.updated,
                    report.counts.deleted, report.counts.rejected});
    if (lag_ && task.plan.capture.mode == Capture::Log)
      std::tie(runs.back().lag_bytes, runs.back().retained_bytes) = std::pair(lag_->behind_bytes, lag_->retained_bytes);
  }
  if (runs.empty()) return;
  try {
    target.begin();
    save_runs(target.store(), runs);
    target.commit();
  } catch (const Error&) {
    target.rollback();  // the rows are safe, and what ails the connection has been reported with them or soon will be
  }
}

}  // namespace syncline
