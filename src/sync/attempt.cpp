#include "sync/attempt.h"

#include <fmt/format.h>

#include <atomic>
#include <set>

#include "base/crash_point.h"
#include "base/thread_group.h"
#include "data/temporal.h"
#include "state/history.h"
#include "sync/hiding.h"
#include "sync/left_behind.h"
#include "sync/planner.h"
#include "sync/selection.h"
#include "sync/settings.h"
#include "sync/table_target.h"
#include "sync/verify.h"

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

// Does a step for one table, whose failure is its own.
template <class Step>
void for_table(TableReport& report, Step step) {
  try {
    if (!report.error) step();
  } catch (const Error& error) {
    report.error = error;
  }
}

}  // namespace

Attempt::Attempt(const Job& job, Purpose purpose, const Environment& environment)
    : job_(job),
      purpose_(purpose),
      environment_(environment),
      source_way_(job.source, environment.cancellation),
      target_way_(job.target, environment.cancellation),
      source_(environment.drivers.open_source(source_way_.address(), environment.cancellation)),
      target_(environment.drivers.open_target(target_way_.address(), environment.cancellation)) {
  if (source_->identity().is_same_as(target_->identity())) {
    throw Error(ErrorKind::Usage, "the source and the target are the same database", "Name another target.");
  }
}

std::vector<TablePlan*> Attempt::plans() {
  std::vector<TablePlan*> plans;
  plans.reserve(tasks_.size());
  for (Task& task : tasks_) plans.push_back(&task.plan);
  return plans;
}

void Attempt::plan(RunReport& report, const std::vector<TableName>& only) {
  const SyncOptions& options = job_.options;
  const std::string default_schema = source_->identity().default_schema;
  Planner planner(*source_, *target_, options);
  started_ = temporal::now();
  std::vector<Table> all = source_->snapshot();
  crash_point("snapshot-taken");
  link_key_types(all);
  const Selection selection(options, default_schema, planner.records(), purpose_ != Purpose::Sync);
  const bool first = report.tables.empty();
  if (first) report.notes = selection.remarks(all);
  std::vector<const TableRecord*> vanished = planner.records();
  std::erase_if(vanished, [&](const TableRecord* record) {
    return std::ranges::count(all, record->source_table, &Table::name) > 0;
  });
  const std::vector<Table> chosen = selection.choose(std::move(all));
  std::set<TableName> wanted(only.begin(), only.end());
  if (first) {
    check_settings(options, chosen, default_schema, planner.records());
    for (const Table& table : chosen) wanted.insert(report.tables.emplace_back(TableReport{.name = table.name}).name);
    if (chosen.empty()) report.notes.emplace_back("the source has no tables to copy");
  }
  for (TableReport& entry : report.tables) {
    if (!wanted.contains(entry.name)) continue;
    entry.error.reset();
    if (std::ranges::count(chosen, entry.name, &Table::name) > 0) continue;
    entry.error = Error(ErrorKind::Failed, "it left the source during the run", "Run the command again.");
  }
  for (const Table& table : chosen) planner.place(table.name);
  for (const Table& table : chosen) {
    if (!wanted.contains(table.name)) continue;
    TableReport& entry = *std::ranges::lower_bound(report.tables, table.name, {}, &TableReport::name);
    for_table(entry, [&] {
      TablePlan planned = planner.plan(table);
      stop_if_renamed_from(planned, vanished);
      TablePlan& plan = tasks_.emplace_back(Task{std::move(planned), &entry}).plan;
      selection.remember(plan.record);
      entry.target_name = plan.target.name;
      entry.marks = plan.marks();
    });
  }
  keys_ = plan_foreign_keys(plans(), planner.records(), vanished, planner.target_tables(), target_->schema());
  bool starts_migration = purpose_ == Purpose::Cutover;
  for (Task& task : tasks_) {
    TablePlan& plan = task.plan;
    plan.record_changed = plan.record != plan.before;
    const bool lists = purpose_ == Purpose::Cutover || (purpose_ != Purpose::Verify && plan.record_changed);
    if (!plan.options.full_ddl || !lists) continue;
    starts_migration = true;
    list_left_behind(plan, *task.report);
  }
  if (first && starts_migration) {
    for (const std::string& object : source_->other_objects()) report.notes.push_back("not carried over: " + object);
  }
}

void Attempt::run(RunReport& report, const std::vector<TableName>& only) {
  plan(report, only);
  if (tasks_.empty()) return;
  const SyncOptions& options = job_.options;
  const bool writes = purpose_ != Purpose::Verify;
  if (writes && !options.dry_run && target_->store().format() == 0) target_->store().install(kFormatVersion);
  for (const Reference& reference : writes ? keys_.drops : std::vector<Reference>()) {
    const auto task = std::ranges::find_if(tasks_, [&](const Task& t) {
      return t.plan.target.name == reference.child || t.plan.target.name == reference.key.parent;
    });
    if (task == tasks_.end()) continue;
    make_change(target_->schema(), {.name = reference.child},
                {.action = Action::DropForeignKey, .foreign_key = reference.key}, options.dry_run, *task->report);
  }
  const size_t connections = target_->concurrent() ? options.parallel : 1;
  const Source* leader = source_.get();
  Pool<Source> sources(std::move(source_), options.parallel, spare([leader] { return leader->fork(); }));
  Pool<Target> targets(std::move(target_), connections, spare([this] {
                         return environment_.drivers.open_target(target_way_.address(), environment_.cancellation);
                       }));
  Pacer pacer(options.max_rate, environment_.cancellation);
  work({options, purpose_, environment_.cancellation, environment_.observer, sources, targets, pacer,
        std::min(connections, tasks_.size())});
  if (!writes) return;
  const Pool<Target>::Lease target = targets.acquire();
  finish_tables(*target);
  if (!options.dry_run) record_history(*target);
}

void Attempt::work(const Context& context) {
  std::vector<Family> families =
      find_families(plans(), purpose_ == Purpose::Verify ? std::vector<Reference>() : keys_.remaining);
  const auto rows_of = [this](const Family& family) {
    std::uint64_t rows = 0;
    for (const size_t member : family.members) rows += tasks_[member].plan.source.estimated_rows;
    return rows;
  };
  // Small tables first: when the largest comes, every connection is free to help with it.
  std::ranges::sort(families, {}, [&](const Family& family) { return std::pair(rows_of(family), family.members[0]); });
  std::uint64_t rows = 0;
  for (const Family& family : families) rows += rows_of(family);
  context.observer.planned(tasks_.size(), rows);

  std::atomic<size_t> next = 0;
  const auto take_families = [&] {
    for (size_t i = next++; i < families.size(); i = next++) {
      std::vector<Task*> members;
      for (const size_t member : families[i].members) members.push_back(&tasks_[member]);
      if (purpose_ == Purpose::Verify) {
        verify_table(context, members[0]->plan, *members[0]->report);
      } else {
        sync_family(context, members, families[i].references);
      }
      for (const Task* task : members) context.observer.finished(*task->report);
    }
  };
  ThreadGroup threads([] {});
  for (size_t i = 1; i < context.workers; ++i) threads.start(take_families);
  threads.run(take_families);
  threads.join();
}

// What needs all tables to have their rows. Each run does what is missing, so a crash here costs nothing.
void Attempt::finish_tables(Target& target) {
  for (Task& task : tasks_) {
    const TablePlan& plan = task.plan;
    const auto make = [&](const SchemaChange& change) {
      for_table(*task.report,
                [&] { make_change(target.schema(), plan.target, change, job_.options.dry_run, *task.report); });
    };
    for (const ForeignKey& key : plan.late_keys) {
      const auto parent = std::ranges::find(tasks_, key.parent, [](const Task& t) { return t.plan.target.name; });
      if (parent == tasks_.end() || !parent->report->error) make({.action = Action::AddForeignKey, .foreign_key = key});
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

void Attempt::record_history(Target& target) {
  std::vector<PastRun> runs;
  for (const Task& task : tasks_) {
    const TableReport& report = *task.report;
    if (task.plan.epoch == 0 || !task.plan.before) continue;
    runs.push_back({task.plan.record.id(), started_, report.seconds, std::string(report.status()),
                    report.error ? report.error->what() : "", report.counts.inserted, report.counts.updated,
                    report.counts.deleted, report.counts.rejected});
  }
  try {
    target.begin();
    save_runs(target.store(), runs);
    target.commit();
  } catch (const Error&) {
    target.rollback();  // the rows are safe, and what ails the connection has been reported with them or soon will be
  }
}

}  // namespace syncline
