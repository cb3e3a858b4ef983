#include "sync/set_up.h"

#include <fmt/format.h>

#include "data/row_codec.h"
#include "sync/capture_plan.h"

namespace syncline {
namespace {

Capture former_mode(const TablePlan& plan) {
  return plan.before ? TableOptions::from(plan.before->settings).wanted_capture() : Capture::Scan;
}

void append(std::vector<std::string>& to, const std::vector<std::string>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

Error refused(const Error& error) {
  return {ErrorKind::Failed, fmt::format("cannot set up its capture in the source: {}", error.what()),
          error.hint().starts_with("Run the command") ? error.hint()
                                                      : "If rights are missing, someone who has them can run the "
                                                        "statements that --dry-run prints. Another --capture mode "
                                                        "may also do; scan and cursor need only SELECT.",
          error.code()};
}

}  // namespace

SetUp::SetUp(Source& source, Identity target, const std::vector<Table>& tables, std::span<Task* const> tasks)
    : source_(source), target_(std::move(target)) {
  std::map<TableName, const Table*> by_name;
  for (const Table& table : tables) by_name[table.name] = &table;
  for (Task* task : tasks) {
    Entry& entry = entries_.emplace_back(Entry{task, by_name.at(task->plan.source.name)});
    if (source.installer() == nullptr) continue;
    examine(entry);
    if (former_mode(task->plan) == Capture::Stamp && task->plan.capture.mode != Capture::Stamp)
      entry.removal.statements = source.installer()->stamp_removal(*entry.table);
  }
  const auto uses_history = [](const Entry& entry) {
    return entry.task->plan.capture.mode == Capture::Trigger || former_mode(entry.task->plan) == Capture::Trigger;
  };
  if (source.feed() != nullptr && std::ranges::any_of(entries_, uses_history)) plan_history(tables);
}

void SetUp::examine(Entry& entry) {
  TablePlan& plan = entry.task->plan;
  if (plan.capture.mode != Capture::Stamp && plan.capture.mode != Capture::Trigger) return;
  Watch watch = plan.watch();
  watch.table = entry.table;
  entry.installation = source_.installer()->examine(watch);
  if (!entry.installation.obstacle.empty()) {
    fall_back_to_scan(plan, entry.installation.obstacle);
    return;
  }
  entry.addition.statements = entry.installation.statements;
  if (plan.capture.blind_spot.empty()) plan.capture.blind_spot = entry.installation.blind_spot;
  if (const Column* stamp = entry.table->column(kStamp); stamp != nullptr && watch.stamps) plan.capture.cursor = *stamp;
}

void SetUp::plan_history(const std::vector<Table>& tables) {
  std::vector<Task*> tasks;
  tasks.reserve(entries_.size());
  for (const Entry& entry : entries_) tasks.push_back(entry.task);
  Receipts receipts(*source_.feed(), target_);
  try {
    receipts.read(tasks);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Failed) throw;
    history_.error = error.hint().empty() ? refused(error) : error;
  }
  std::set<Tag> wanted;
  std::map<std::string, Tag> now;  // by reader; -1 for one that has left the history
  for (Entry& entry : entries_) {
    const bool watched = entry.task->plan.capture.mode == Capture::Trigger;
    const Reader reader = receipts.reader_for(entry.task->plan, "");
    now[reader.id] = watched ? reader.tag : -1;
    if (watched) wanted.insert(reader.tag);
    entry.enrols = watched && entry.task->receipt.empty();
  }
  if (history_.error) return;
  if (!wanted.empty()) history_.statements = source_.installer()->history_statements();
  const auto leaves = [&](const Reader& reader) {
    if (now.contains(reader.id)) return now.at(reader.id) != reader.tag;
    return reader.target_database == target_.database && std::ranges::count(tables, reader.table, &Table::name) == 0;
  };
  if (std::ranges::any_of(receipts.readers(), leaves)) departure_.emplace(source_, receipts.readers(), leaves, wanted);
}

bool SetUp::is_needed() const {
  return !history_.statements.empty() || departure_ || std::ranges::any_of(entries_, [](const Entry& entry) {
    return entry.enrols || !entry.addition.statements.empty() || !entry.removal.statements.empty();
  });
}

void SetUp::announce(RunReport& report, bool done) const {
  std::map<Capture, std::vector<std::string>> names;
  std::vector<std::string> cautions;
  for (const Entry& entry : entries_) {
    if (entry.addition.statements.empty() || entry.task->report->error) continue;
    const Capture mode = entry.task->plan.capture.mode;
    names[mode].push_back(entry.table->name.display());
    for (const std::string& caution : entry.installation.cautions)
      cautions.push_back(fmt::format("Under {}, {}.", name_of(mode), caution));
  }
  for (const auto& [mode, tables] : names) {
    report.note(fmt::format(
        "In the source, set-up {} {} to {}. syncline detach removes that again.", done ? "added" : "will add",
        mode == Capture::Stamp ? fmt::format("the column {} and a trigger that sets it", kStamp)
                               : "triggers that write to _syncline_changes",
        tables.size() > 8 ? fmt::format("{} tables", tables.size()) : fmt::to_string(fmt::join(tables, ", "))));
  }
  for (std::string& caution : cautions) report.note(std::move(caution));
}

void SetUp::describe(RunReport& report) {
  std::vector<std::string>& statements = report.source_statements;
  append(statements, history_.statements);
  if (departure_) append(statements, departure_->statements());
  std::vector<std::string> grants;
  announce(report, false);
  for (Entry& entry : entries_) {
    TablePlan& plan = entry.task->plan;
    append(statements, entry.removal.statements);
    append(statements, entry.addition.statements);
    if (entry.addition.statements.empty() && !entry.enrols) continue;
    for (std::string& grant : source_.installer()->grants(plan.watch())) {
      const bool due = !entry.addition.statements.empty() || history_.error;
      if (due && std::ranges::count(grants, grant) == 0) grants.push_back(std::move(grant));
    }
    plan.capture = {};
    entry.addition = {};
    entry.enrols = false;
  }
  append(statements, grants);
}

// Before the snapshot, so that no purge takes what the snapshot lacks.
void SetUp::enrol(double patience_seconds, const Environment& environment) {
  const Receipts receipts(*source_.feed(), target_);
  std::vector<Reader> readers;
  for (const Entry& entry : entries_) {
    if (entry.enrols && !entry.task->report->error)
      readers.push_back(receipts.reader_for(entry.task->plan, new_receipt("")));
  }
  try {
    insist([&] { source_.feed()->enrol(readers); }, patience_seconds, environment);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Failed) throw;
    for (const Entry& entry : entries_) {
      if (entry.enrols) entry.task->report->error = refused(error);
    }
  }
}

void SetUp::carry_out(RunReport& report, double patience_seconds, const Environment& environment) {
  Installer& installer = *source_.installer();
  const auto left_behind = [&](const Error& error) {
    report.note(fmt::format("What an earlier capture mode put into the source is still there: {}", error.what()));
  };
  try {
    if (departure_) departure_->carry_out(patience_seconds, environment);
    if (departure_) append(report.source_statements, departure_->statements());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Failed) throw;
    left_behind(error);
  }
  if (!history_.error) {
    change_source(installer, {&history_}, patience_seconds, environment);
    if (history_.error) history_.error = refused(*history_.error);
  }
  std::vector<SourceChange*> changes = {};
  for (Entry& entry : entries_) {
    if (history_.error && entry.task->plan.capture.mode == Capture::Trigger) {
      entry.task->report->error = history_.error;
    } else {
      changes.insert(changes.end(), {&entry.removal, &entry.addition});
    }
  }
  // A reader comes first, so that `detach` finds whatever a set-up that was cut short has left.
  if (source_.feed() != nullptr) enrol(patience_seconds, environment);
  change_source(installer, changes, patience_seconds, environment);
  if (!history_.error) append(report.source_statements, history_.statements);
  for (const SourceChange* change : changes) {
    if (!change->error) append(report.source_statements, change->statements);
  }
  for (const Entry& entry : entries_) {
    if (entry.removal.error) left_behind(*entry.removal.error);
    if (entry.addition.error) entry.task->report->error = refused(*entry.addition.error);
  }
  announce(report, true);
}

void SetUp::conclude() {
  for (const Entry& entry : entries_) {
    TablePlan& plan = entry.task->plan;
    if (plan.capture.mode == Capture::Scan || entry.task->report->error) continue;
    if (entry.enrols || !entry.addition.statements.empty()) {
      entry.task->report->error = history_.error.value_or(
          Error(ErrorKind::Transient, "what captures its changes was removed or changed during the set-up"));
      continue;
    }
    plan.capture.fingerprint = hash_64(source_.layout(plan.source) + '\0' + entry.installation.version + '\0' +
                                       plan.capture.cursor.name + plan.capture.version);
  }
}

}  // namespace syncline
