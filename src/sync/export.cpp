#include "sync/export.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "state/own_table.h"
#include "sync/table_export.h"
#include "sync/widening.h"

namespace syncline {
namespace {

void check_sole_table(const Context& context, Target& target, std::span<Task* const> tasks) {
  if (tasks.size() > 1) {
    throw Error(ErrorKind::Usage, fmt::format("the target holds one table, and {} are chosen", tasks.size()),
                "Choose one with --table, or name a folder, such as out/ or 'out/*.parquet'.");
  }
  for (const StoredRecord& stored : load_records(target.store())) {
    if (stored.record.id() == tasks[0]->plan.record.id()) continue;
    if (!context.options.adopt) {
      throw Error(ErrorKind::Usage, "the target holds the table " + stored.record.source_table.display(),
                  "Name another file, or replace it with --adopt.");
    }
    if (context.options.dry_run || context.purpose == Purpose::Verify) continue;
    Transaction transaction(target);
    target.store().remove_table(stored.record.id());
    transaction.commit();
  }
}

std::unique_ptr<TableExport> export_one(const Context& context, Source& source, Target& target, Task& task) {
  for (bool widens = has_undeclared_columns(task.plan);; widens = true) {
    if (widens) widen_for_values(task.plan, source, target.schema(), context.batch_bytes());
    try {
      auto table = std::make_unique<TableExport>(context, source, target, task);
      table->run();
      return table;
    } catch (const NeedsWidening&) {
      target.rollback();
    }
  }
}

}  // namespace

void export_tables(const Context& context, std::span<Task* const> tasks) {
  const Pool<Source>::Lease source = context.sources.acquire();
  const Pool<Target>::Lease target = context.targets.acquire();
  Outlet& outlet = *target->outlet();
  const auto attempt = [](Task& task, const std::function<void()>& step) {
    const Stopwatch watch;
    try {
      step();
    } catch (...) {
      task.report->error = current_error();
    }
    task.report->seconds += watch.seconds();
  };
  if (outlet.outlet_traits().holds_one_table) check_sole_table(context, *target, tasks);
  std::uint64_t rows = 0;
  for (const Task* task : tasks) rows += task->plan.source.estimated_rows;
  context.observer.planned(tasks.size(), rows);

  std::vector<std::pair<Task*, std::unique_ptr<TableExport>>> sent;
  for (Task* task : tasks) {
    attempt(*task, [&] {
      std::unique_ptr<TableExport> table = export_one(context, *source, *target, *task);
      outlet.outlet_traits().takes_changes ? void(sent.emplace_back(task, std::move(table))) : table->conclude();
    });
    context.observer.finished(*task->report);
  }
  std::optional<Error> failure;
  try {
    outlet.end();
  } catch (const Error& error) {
    failure = error;
  }
  crash_point("delivered");
  for (const auto& [task, table] : sent) {
    task->report->error = failure;
    if (!failure) attempt(*task, [&exported = *table] { exported.conclude(); });
  }
}

}  // namespace syncline
