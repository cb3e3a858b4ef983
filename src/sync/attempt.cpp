#include "sync/attempt.h"

#include <fmt/format.h>

#include <set>

#include "base/crash_point.h"
#include "data/temporal.h"
#include "state/history.h"
#include "sync/capture_plan.h"
#include "sync/export.h"
#include "sync/hiding.h"
#include "sync/job_briefing.h"
#include "sync/left_behind.h"
#include "sync/log_set_up.h"
#include "sync/planner.h"
#include "sync/renames.h"
#include "sync/selection.h"
#include "sync/set_up.h"
#include "sync/settings.h"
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

// Does a step for one table, whose failure is its own.
template <class Step>
void for_table(TableReport& report, Step step) {
  try {
    if (!report.error) step();
  } catch (const Error& error) {
    report.error = error;
  }
}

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

std::vector<Table> Attempt::take_snapshot(Planner& planner, const Selection& selection) {
  const auto transforms = [](const Settings& settings) { return settings.contains("transform"); };
  const SyncOptions& options = job_.options;
  const auto still_transforms = [&](const TableRecord* r) { return transforms(planner.settings_of(r->source_table)); };
  if (!is_transformed_ &&
      (transforms(planner.settings_of({})) || std::ranges::any_of(planner.records(), still_transforms) ||
       std::ranges::any_of(options.by_table, [&](const auto& entry) { return transforms(entry.second); }))) {
    source_ = environment_.drivers.transformed(std::move(source_), environment_.cancellation);
    is_transformed_ = true;
  }
  Intake* intake = source_->intake();
  if (intake == nullptr) return source_->snapshot();
  if (purpose_ != Purpose::Verify && target_->outlet() == nullptr) bookmark_.emplace(*target_, source_->identity());
  if (bookmark_ && purpose_ == Purpose::Repair && !has_more_) bookmark_->start_afresh();
  JobBriefing briefing(options, planner, selection, *target_, bookmark_ ? &*bookmark_ : nullptr, marks_);
  intake->brief(briefing);
  std::vector<Table> tables = source_->snapshot();
  if (briefing.has_rewound()) throw Error(ErrorKind::Transient, "the target has lost a table's rows");
  const Outlet* outlet = target_->outlet();
  if (outlet != nullptr && intake->reading().is_incremental && !outlet->outlet_traits().folder.empty()) {
    throw Error(ErrorKind::Usage, "an incremental read needs a database as its target",
                "Sync it into one, such as a SQLite file, and that into this target.");
  }
  is_read_afresh_ = briefing.state().empty() && (!intake->reading().state.empty() || options.reload);
  if (intake->reading().is_shared) is_read_afresh_ = marks_.starts_afresh();
  return tables;
}

bool Attempt::is_incremental() const { return bookmark_ && source_->intake()->reading().is_incremental; }

bool Attempt::commits_as_one() const { return is_incremental() && source_->intake()->reading().whole.empty(); }

void Attempt::choose_mode(TablePlan& plan, const std::string& default_schema) {
  if (is_incremental() && !source_->intake()->reading().whole.contains(plan.source.name)) {
    plan.capture.mode = Capture::Incremental;
    plan.is_read_afresh = is_read_afresh_;
    plan.is_shared = plan.has_writers = source_->intake()->reading().is_shared;
  } else if (target_->outlet() != nullptr && plan.options.wanted_capture() != Capture::Scan) {
    fall_back_to_scan(plan, "the target is no database");
  } else if (purpose_ != Purpose::Verify) {
    choose_capture(plan, *source_, default_schema);
  } else if (source_->intake() != nullptr && source_->intake()->reading().is_incremental) {
    plan.capture.mode = Capture::Incremental;
  }
}

void Attempt::prepare_ends(RunReport& report, const std::vector<Table>& tables) {
  const auto failed = std::ranges::find_if(report.tables, [](const TableReport& t) { return t.error.has_value(); });
  if (commits_as_one() && failed != report.tables.end()) {
    for (Task* task : tasks())
      task->report->error =
          Error(ErrorKind::Failed, "not changed, since one read ties it to " + failed->name.display());
    tasks_.clear();
    return;
  }
  if (job_.options.dry_run) return;
  if (Outlet* outlet = target_->outlet(); outlet != nullptr && !tasks_.empty()) {
    outlet->start(job_.options);
    outlet->expect(source_->identity());
  }
  const bool has_state = is_incremental() || (bookmark_ && !source_->intake()->reading().state.empty());
  if ((has_state || !tasks_.empty()) && target_->store().format() == 0) target_->store().install(kFormatVersion);
  if (!bookmark_) return;
  bookmark_->prepare(*target_, source_->intake()->reading(), tables, tasks());
  marks_.check(*target_, tasks());
}

bool Attempt::save_progress(Target& target, Source& source) {
  if (!bookmark_) return false;
  const bool has_positions = marks_.save(target, source.intake()->reading().positions);
  return bookmark_->save(target, source) || has_positions;
}

void Attempt::conclude_intake(RunReport& report) {
  Intake& intake = *source_->intake();
  const bool is_done = std::ranges::none_of(report.tables, [](const TableReport& t) { return t.error.has_value(); });
  has_more_ = is_done && !job_.options.dry_run && intake.reading().has_more;
  if (is_done && !job_.options.dry_run) {
    if ((!commits_as_one() || tasks_.empty()) && save_progress(*target_, *source_)) target_->commit();
    intake.acknowledge();
    marks_.go_on();
  }
  if (!is_incremental()) return;
  // Its rows do not come again, so another attempt would not try them.
  for (TableReport& table : report.tables) table.counts.refused = 0;
}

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
