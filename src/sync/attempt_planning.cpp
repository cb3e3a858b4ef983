// From the source's snapshot to a task for each table, with all that it needs installed.
#include <set>

#include "base/crash_point.h"
#include "data/temporal.h"
#include "sync/attempt.h"
#include "sync/capture_plan.h"
#include "sync/hiding.h"
#include "sync/left_behind.h"
#include "sync/log_set_up.h"
#include "sync/renames.h"
#include "sync/set_up.h"
#include "sync/settings.h"

namespace syncline {
namespace {

// Both give the tables to work on.
std::set<TableName> report_all(RunReport& report, const std::vector<Table>& chosen) {
  std::set<TableName> wanted;
  for (TableReport& entry : report.tables) entry.error.reset();
  for (const Table& table : chosen) {
    const auto place = std::ranges::lower_bound(report.tables, table.name, {}, &TableReport::name);
    if (place == report.tables.end() || place->name != table.name) report.tables.insert(place, {.name = table.name});
    wanted.insert(table.name);
  }
  return wanted;
}

std::set<TableName> report_again(RunReport& report, const std::vector<Table>& chosen,
                                 const std::vector<TableName>& only) {
  std::set<TableName> wanted(only.begin(), only.end());
  for (TableReport& entry : report.tables) {
    if (!wanted.contains(entry.name)) continue;
    entry.error.reset();
    if (std::ranges::count(chosen, entry.name, &Table::name) > 0) continue;
    entry.error = Error(ErrorKind::Failed, "it left the source during the run", "Run the command again.");
  }
  return wanted;
}

}  // namespace

std::vector<Table> Attempt::plan(RunReport& report, const std::vector<TableName>& only) {
  const SyncOptions& options = job_.options;
  const std::string default_schema = source_->identity().default_schema;
  Planner planner({source_->identity(),
                   [this](const Table& table, const std::string& filter) { source_->check_access(table, filter); },
                   [this](const TablePlan& table, const auto& gone, const auto& added) {
                     return find_renames(*source_, *target_, table, gone, added);
                   }},
                  *target_, options);
  const bool writes = purpose_ != Purpose::Verify;
  const auto has_history = [](const TableRecord* record) {
    return TableOptions::from(record->settings).wanted_capture() == Capture::Trigger;
  };
  if (writes && !options.dry_run && source_->feed() != nullptr && std::ranges::any_of(planner.records(), has_history))
    source_->feed()->seal();
  const auto is_logged = [](const TableRecord* record) {
    return TableOptions::from(record->settings).wanted_capture() == Capture::Log;
  };
  if (writes && log_ != nullptr && (expects_log_ || std::ranges::any_of(planner.records(), is_logged))) log_->expect();
  tasks_.clear();
  if (!has_more_) started_ = temporal::now();
  const Selection selection(options, default_schema, planner.records(), purpose_ != Purpose::Sync);
  std::vector<Table> with_stamps = take_snapshot(planner, selection);
  crash_point("snapshot-taken");
  std::vector<Table> all = with_stamps;
  hide_stamps(all);
  link_key_types(all);
  const bool first = report.tables.empty();
  if (first) report.notes = selection.remarks(all);
  for (const std::string& note :
       source_->intake() != nullptr ? source_->intake()->reading().notes : std::vector<std::string>())
    report.note(note);
  std::vector<const TableRecord*> vanished = planner.records();
  std::erase_if(vanished, [&](const TableRecord* record) {
    return std::ranges::count(all, record->source_table, &Table::name) > 0;
  });
  logged_records_.clear();
  for (const TableRecord* record : planner.records()) {
    if (is_logged(record) && std::ranges::count(vanished, record) == 0) logged_records_.push_back(*record);
  }
  const auto is_silent = [this](const Table& table) {
    return source_->intake() != nullptr && source_->intake()->reading().silent.contains(table.name);
  };
  std::vector<Table> chosen = selection.choose(std::move(all));
  std::erase_if(chosen, [&](const Table& table) { return is_silent(table) && table.columns.empty(); });
  if (first) check_settings(options, chosen, default_schema, planner.records());
  if (first && chosen.empty() && !has_more_) report.notes.emplace_back("the source has no tables to copy");
  std::erase_if(chosen, is_silent);
  // The tables of an incremental read commit together, and each read may have others.
  const std::set<TableName> wanted =
      first || is_incremental() ? report_all(report, chosen) : report_again(report, chosen, only);
  for (const Table& table : chosen) planner.place(table.name);
  for (const Table& table : chosen) {
    if (!wanted.contains(table.name)) continue;
    TableReport& entry = *std::ranges::lower_bound(report.tables, table.name, {}, &TableReport::name);
    for_table(entry, [&] {
      TablePlan planned = planner.plan(table);
      stop_if_renamed_from(planned, vanished);
      choose_mode(planned, default_schema);
      TablePlan& plan = tasks_.emplace_back(Task{std::move(planned), &entry}).plan;
      selection.remember(plan.record);
      entry.target_name = plan.target.name;
      entry.marks = plan.marks();
    });
  }
  plan_keys(report, planner.records(), vanished, planner.target_tables(), first);
  return with_stamps;
}

void Attempt::plan_keys(RunReport& report, const std::vector<const TableRecord*>& records,
                        const std::vector<const TableRecord*>& vanished, const std::vector<Table>& target_tables,
                        bool first) {
  std::vector<TablePlan*> plans;
  plans.reserve(tasks_.size());
  for (Task& task : tasks_) plans.push_back(&task.plan);
  keys_ = plan_foreign_keys(plans, records, vanished, target_tables, target_->schema());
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
    for (const std::string& object : source_->other_objects()) {
      if (object.find(kOwnPrefix) == std::string::npos) report.notes.push_back("not carried over: " + object);
    }
  }
}

// What is installed must be there before the snapshot, so the tables are then planned again.
void Attempt::plan_and_set_up(RunReport& report, const std::vector<TableName>& only) {
  const SyncOptions& options = job_.options;
  std::vector<Table> tables = plan(report, only);
  if (purpose_ == Purpose::Verify) return;
  prepare_ends(report, tables);
  if (tasks_.empty()) return;
  std::optional<LogSetUp> log_set_up;
  std::optional<SetUp> set_up;
  const auto examine = [&] {
    log_set_up.emplace(log_, target_->identity(), tasks());
    set_up.emplace(*source_, target_->identity(), tables, tasks());
    return set_up->is_needed() || log_set_up->is_needed();
  };
  const bool is_needed = examine();
  const bool starts_afresh = log_set_up->starts_afresh();
  if (options.dry_run) {
    log_set_up->describe(report);
    set_up->describe(report);
  } else if (is_needed) {
    const double patience_seconds = options.follow ? 2 : kPatienceSeconds;
    source_->release();
    expects_log_ = log_set_up->is_needed();
    log_set_up->carry_out(report, patience_seconds, environment_);
    if (set_up->is_needed()) set_up->carry_out(report, patience_seconds, environment_);
    std::vector<TableName> names;
    for (const Task* task : tasks()) names.push_back(task->plan.source.name);
    tables = plan(report, names);
    examine();
  }
  log_set_up->conclude();
  set_up->conclude();
  if (aside_ != nullptr) put_aside(starts_afresh);
  for (Task* task : tasks()) {
    task->report->capture = name_of(task->plan.capture.mode);
    if (task->plan.capture.mode != Capture::Trigger) continue;
    if (!receipts_) position_ = source_->feed()->position();
    if (!receipts_) receipts_.emplace(*source_->feed(), target_->identity());
    // It decides which tables commit together.
    if (tasks_.size() == 1 || !task->plan.before) continue;
    const std::vector<StoredStream> streams = target_->store().streams(task->plan.record.id());
    if (!streams.empty()) task->tracking = ScanState::decode(streams[0].checkpoint).tracking;
  }
}

// A target with one writer gains nothing, and foreign keys tie a table to the others.
void Attempt::put_aside(bool starts_afresh) {
  const auto is_logged = [](const Task& task) { return task.plan.capture.mode == Capture::Log && !task.report->error; };
  const bool takes_more =
      aside_->takes_more && !starts_afresh && target_->concurrent() &&
      std::ranges::any_of(tasks_, [&](const Task& task) { return is_logged(task) && task.plan.before; });
  std::erase_if(tasks_, [&](const Task& task) {
    const TablePlan& plan = task.plan;
    if (takes_more && is_logged(task) && !plan.before && !plan.options.full_ddl && !plan.existing &&
        !aside_->tried.contains(plan.source.name))
      aside_->tables.insert(plan.source.name);
    return aside_->tables.contains(plan.source.name);
  });
}

}  // namespace syncline
