#include "sync/attempt.h"

#include <fmt/format.h>

#include <atomic>
#include <set>

#include "base/crash_point.h"
#include "base/thread_group.h"
#include "sync/planner.h"
#include "sync/scan.h"
#include "sync/selection.h"

namespace syncline {
namespace {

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

void check_key_option(const SyncOptions& options, const std::vector<Table>& tables) {
  const auto& key = options.each_table.key;
  if (!key || tables.empty()) return;
  const auto has_key = [&](const Table& table) {
    return std::ranges::all_of(*key, [&](const std::string& name) { return table.column(name) != nullptr; });
  };
  if (std::ranges::any_of(tables, has_key)) return;
  std::vector<std::string> names;
  for (const Column& column : tables[0].columns) names.push_back(column.name);
  throw Error(ErrorKind::Usage, fmt::format("no chosen table has the columns of --key {}", fmt::join(*key, ",")),
              fmt::format("The columns of {} are {}.", tables[0].name.display(), fmt::join(names, ", ")));
}

TableReport& report_of(RunReport& report, const TableName& name) {
  return *std::ranges::lower_bound(report.tables, name, {}, &TableReport::name);
}

}  // namespace

struct Attempt::Task {
  TablePlan plan;
  TableReport* report;
};

Attempt::Attempt(const SyncJob& job, const Environment& environment)
    : job_(job),
      environment_(environment),
      source_(environment.drivers.open_source(job.source, environment.cancellation)),
      target_(environment.drivers.open_target(job.target, environment.cancellation)) {
  if (source_->identity().is_same_as(target_->identity())) {
    throw Error(ErrorKind::Usage, "the source and the target are the same database", "Name another target.");
  }
}

std::vector<Attempt::Task> Attempt::plan(RunReport& report, const std::vector<TableName>& only) {
  const Identity identity = source_->identity();
  // Epochs are read before the snapshot is taken, so that no run can put older rows over newer ones.
  std::vector<StoredRecord> records = load_records(target_->store());
  Planner planner(target_->schema(), target_->tables(), std::move(records), identity);
  std::vector<Table> all = source_->snapshot();
  crash_point("snapshot-taken");
  std::set<TableName> present;
  for (const Table& table : all) present.insert(table.name);
  const std::vector<Table> chosen =
      select_tables(std::move(all), job_.options, identity.default_schema, planner.fed_before());
  std::set<TableName> wanted(only.begin(), only.end());
  if (report.tables.empty()) {
    check_key_option(job_.options, chosen);
    for (const Table& table : chosen) wanted.insert(report.tables.emplace_back(TableReport{.name = table.name}).name);
    for (const TableName& name : planner.fed_before()) {
      if (present.contains(name) || !is_selected(job_.options, name, identity.default_schema)) continue;
      report.notes.push_back(
          fmt::format("{} is gone from the source, or hidden from its user; its copy is kept", name.display()));
    }
    if (chosen.empty()) report.notes.emplace_back("the source has no tables to copy");
  }
  for (const Table& table : chosen) planner.place(table.name);

  std::vector<Task> tasks;
  for (const Table& table : chosen) {
    if (!wanted.contains(table.name)) continue;
    TableReport& entry = report_of(report, table.name);
    entry.error.reset();
    try {
      source_->check_access(table);
      tasks.push_back({planner.plan(table, job_.options.each_table), &entry});
      entry.target_name = tasks.back().plan.target.name;
      entry.marks = tasks.back().plan.marks();
    } catch (const Error& error) {
      entry.error = error;
    }
  }
  return tasks;
}

void Attempt::run(RunReport& report, const std::vector<TableName>& only) {
  std::vector<Task> tasks = plan(report, only);
  if (tasks.empty()) return;
  if (!job_.options.dry_run && target_->store().format() == 0) target_->store().install(kFormatVersion);
  work(tasks);
}

void Attempt::work(std::vector<Task>& tasks) {
  const SyncOptions& options = job_.options;
  const size_t connections = target_->concurrent() ? options.parallel : 1;
  const size_t workers = std::min(connections, tasks.size());
  const Source* leader = source_.get();
  Pool<Source> sources(std::move(source_), options.parallel, spare([leader] { return leader->fork(); }));
  Pool<Target> targets(std::move(target_), connections, spare([this] {
                         return environment_.drivers.open_target(job_.target, environment_.cancellation);
                       }));
  const Context context{options, environment_.cancellation,     environment_.observer, sources,
                        targets, options.memory_bytes / workers};

  // Small tables first: when the largest comes, every connection is free to help with it.
  std::ranges::stable_sort(tasks, {}, [](const Task& task) { return task.plan.source.estimated_rows; });
  std::uint64_t rows = 0;
  for (const Task& task : tasks) rows += task.plan.source.estimated_rows;
  context.observer.planned(tasks.size(), rows);

  std::atomic<size_t> next = 0;
  const auto take_tasks = [&] {
    for (size_t i = next++; i < tasks.size(); i = next++) {
      scan_table(context, std::move(tasks[i].plan), *tasks[i].report);
      context.observer.finished(*tasks[i].report);
    }
  };
  ThreadGroup threads([] {});
  for (size_t i = 1; i < workers; ++i) threads.start(take_tasks);
  threads.run(take_tasks);
  threads.join();
}

}  // namespace syncline
