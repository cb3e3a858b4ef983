// What an attempt does for a source without a catalogue, and for a target that cannot be read back.
#include "state/table_record.h"
#include "sync/attempt.h"
#include "sync/capture_plan.h"
#include "sync/job_briefing.h"

namespace syncline {
namespace {

bool needs_old_rows_again(const TablePlan& plan) {
  if (!plan.before) return false;
  const auto is_shown = [&](const std::string& name) { return std::ranges::count(plan.record.hidden, name) == 0; };
  return !plan.scrubbed.empty() || std::ranges::any_of(plan.before->hidden, is_shown) ||
         TableOptions::from(plan.before->settings).transform != plan.options.transform;
}

}  // namespace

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
  has_started_afresh_ = has_started_afresh_ || is_read_afresh_;
  return tables;
}

bool Attempt::is_incremental() const { return bookmark_ && source_->intake()->reading().is_incremental; }

bool Attempt::commits_as_one() const { return is_incremental() && source_->intake()->reading().whole.empty(); }

void Attempt::choose_mode(TablePlan& plan, const std::string& default_schema) {
  if (is_incremental() && !source_->intake()->reading().whole.contains(plan.source.name)) {
    if (!has_started_afresh_ && needs_old_rows_again(plan)) {
      throw Error(ErrorKind::Usage, "its masks, columns or transform have changed, and its old rows do not come again",
                  "Run once with --reload, which reads the source from its start.");
    }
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

}  // namespace syncline
