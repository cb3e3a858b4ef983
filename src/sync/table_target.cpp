#include "sync/table_target.h"

#include <fmt/format.h>

#include <utility>

#include "base/crash_point.h"
#include "data/temporal.h"
#include "sync/rebuild.h"

namespace syncline {
namespace {

using Action = SchemaChange::Action;

// What to call a part that may be left undone; empty for any other.
std::string optional_part(const SchemaChange& change) {
  switch (change.action) {
    case Action::AddIndex:
      if (change.index.primary) return "";
      return fmt::format("not carried over: the {} on ({})", change.index.unique ? "unique key" : "index",
                         fmt::join(change.index.columns, ", "));
    case Action::AddForeignKey:
      return fmt::format("not carried over: the foreign key on ({})", fmt::join(change.foreign_key.columns, ", "));
    case Action::ChangeColumn: {
      const bool only_tightens =
          change.before.nullable && !change.column.nullable && change.before.type.native == change.column.type.native;
      return only_tightens ? "not carried over: the NOT NULL of column " + change.column.name : "";
    }
    case Action::DropIndex: return "not dropped: index " + change.index.name;
    case Action::DropColumn: return "not dropped: column " + change.column.name;
    default: return "";
  }
}

// The digests say nothing about rows that were converted, filtered or kept by other rules.
bool rules_changed(const TablePlan& plan) {
  if (!plan.before) return true;
  const TableRecord& before = *plan.before;
  return !plan.changes.empty() || plan.rebuild || plan.record.columns != before.columns ||
         plan.record.key != before.key || plan.record.settings != before.settings;
}

// Whether those who have written a shared table since it was planned have left its definition alone.
bool has_only_rows_of_others(const TablePlan& plan, const ScanState& stored) {
  return plan.is_shared && plan.before && stored.tracking.fingerprint == plan.before->fingerprint();
}

}  // namespace

void make_change(Schema& schema, const Table& table, const SchemaChange& change, bool dry_run, TableReport& report) {
  std::string doing = "the change";
  try {
    for (const std::string& statement : schema.statements(table, change)) {
      doing = statement.substr(0, 80);
      if (!dry_run) schema.apply(statement);
      if (change.action != Action::AdvanceCounter) report.statements.push_back(statement);
      crash_point("schema-changed");
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Failed && error.kind() != ErrorKind::Refused) throw;
    const std::string part = optional_part(change);
    if (part.empty()) {
      throw Error(ErrorKind::Failed, fmt::format("the target refused {}: {}", doing, error.what()), error.hint(),
                  error.code());
    }
    report.note(fmt::format("{}: {}", part, error.what()));
  }
}

TableTarget::TableTarget(const Context& context, Target& target, TablePlan& plan, TableReport& report,
                         std::optional<Standing> standing)
    : context_(context),
      target_(target),
      plan_(plan),
      report_(report),
      id_(plan.record.id()),
      dry_run_(context.options.dry_run),
      stream_(target, id_, 0, plan.epoch) {
  plan.bucketed = false;
  if (plan.epoch != 0) read_state(standing ? standing->streams : target.store().streams(id_));
  // PartitionMarks looks after a shared table's rows.
  const bool filled = plan.existing && ((plan.is_shared && plan.before) ||
                                        (standing ? standing->holds_rows : target.holds_rows(plan.existing->name, "")));
  if (filled && !plan.before && !context.options.adopt) refuse_if_foreign();
  // Someone may have emptied the table, or have put rows into one that we had only just made.
  if (!plan.before || (!filled && (!state_.digests.empty() || state_.rows() > 0))) {
    state_ = {.loaded = filled, .digests = RangeDigests::for_positions(Mapping(plan).ordered)};
    starts_afresh_ = true;
  }
  if (plan.rebuild ||
      (filled && (context.options.reload || rules_changed(plan) || (!state_.loaded && state_.digests.empty())))) {
    state_.trusted = false;
  }
  if (rules_changed(plan)) state_.mark.clear();
  stored_rows_ = state_.tracking.rows;
  if (state_.is_tracked()) {
    state_.trusted = state_.trusted && !rules_changed(plan);
    plan.bucketed = state_.tracking.bucketed;
    report.counts.rejected = state_.tracking.rejects;
  }
  // A label that is added to an enumeration cannot be used in the same transaction.
  if (!plan.changes.empty() || plan.rebuild)
    make_change(target.schema(), plan.target, {.action = Action::PrepareTypes}, dry_run_, report);
}

void TableTarget::read_state(const std::vector<StoredStream>& streams) {
  // The source's snapshot was taken after the plan's epoch was read, and may be older than what a later one covers.
  if (streams.empty()) throw_contended();
  state_ = ScanState::decode(streams[0].checkpoint);
  if (streams[0].epoch != plan_.epoch && !has_only_rows_of_others(plan_, state_)) throw_contended();
  take_in_lanes(streams);
}

void TableTarget::take_in_lanes(const std::vector<StoredStream>& streams) {
  state_.take_in_lanes(streams);
  for (const StoredStream& lane : streams) {
    if (lane.part != 0) lanes_.push_back({lane.part, lane.epoch});
  }
}

void TableTarget::refuse_if_foreign() const {
  if (plan_.epoch == 0 && !target_.store().streams(id_).empty()) throw_contended();  // since the records were read
  const std::string name = plan_.target.name.display();
  throw Error(
      ErrorKind::Usage,
      plan_.other_source ? fmt::format("{} in the target holds rows from another source, {}", name, *plan_.other_source)
                         : fmt::format("{} in the target holds rows that Syncline did not put there", name),
      "Take it over with --adopt, copy to another name with --target-schema, or leave the table out with --exclude.");
}

void TableTarget::begin() {
  if (open_) return;
  claim();
  if (!defined_) define();
}

void TableTarget::claim() {
  open_ = true;
  if (dry_run_) return;
  // Rows wait for their turn until the commit, so that the runs work side by side.
  awaits_turn_ = plan_.is_shared && !has_pending_work();
  if (awaits_turn_) {
    target_.begin();
    return;
  }
  plan_.is_shared&& plan_.before && !has_had_turn_ ? take_turn() : stream_.begin();
  StateStore& store = target_.store();
  if (std::exchange(lanes_running_, false)) take_in_lanes(store.streams(id_));
  for (const StoredStream& lane : std::exchange(lanes_, {})) {
    if (!store.advance_stream(id_, lane.part, lane.epoch)) throw_contended();
    store.remove_stream(id_, lane.part);
  }
}

void TableTarget::take_turn() {
  has_had_turn_ = true;
  const StoredStream stored = stream_.begin_in_turn();
  if (stored.epoch == plan_.epoch) return;
  const ScanState theirs = ScanState::decode(stored.checkpoint);
  if (!has_only_rows_of_others(plan_, theirs)) throw_contended();
  const std::uint64_t rows = state_.tracking.rows + theirs.tracking.rows;
  state_.tracking.rows = rows - std::min(rows, std::exchange(stored_rows_, theirs.tracking.rows));
  state_.digests.merge(theirs.digests);
}

// Where DDL commits at once, a new table's record goes before it, so that the table is known as ours. A changed
// table's goes after it, so that a rerun still sees what there is to do.
void TableTarget::define() {
  if (!plan_.before) save_record();
  if ((starts_afresh_ && plan_.epoch > 0) || !plan_.scrubbed.empty()) clear_rejects();
  std::vector<SchemaChange> changes = plan_.changes;
  std::erase_if(changes, [](const SchemaChange& change) { return change.action == Action::PrepareTypes; });
  if (plan_.rebuild) {
    std::erase_if(plan_.rebuild->steps,
                  [](const SchemaChange& change) { return change.action == Action::PrepareTypes; });
    changes.push_back(
        {.action = Action::CreateShadow, .shadow = plan_.rebuild->shadow, .steps = &plan_.rebuild->steps});
  }
  run_ddl(changes);
  defined_ = true;
  if (!plan_.rebuild) {
    save_record();
    if (!dry_run_ && !changes.empty() && !target_.schema().traits().transactional) {
      commit_now();
      claim();
    }
  } else if (!dry_run_) {
    if (plan_.has_writers)
      make_change(target_.schema(), plan_.target, {.action = Action::LockForSwap, .shadow = plan_.rebuild->shadow},
                  false, report_);
    carry_rows(context_, target_, plan_, report_);
  }
}

void TableTarget::save_record() {
  if (plan_.record_changed && !dry_run_ && !std::exchange(record_saved_, true)) plan_.record.save(target_.store());
}

void TableTarget::run_ddl(const std::vector<SchemaChange>& changes) {
  if (changes.empty()) return;
  Schema& schema = target_.schema();
  // Where DDL commits at once, the checkpoint goes first. It already allows for the change, made or not.
  const bool apart = !dry_run_ && !schema.traits().transactional;
  if (apart) commit_now();
  for (const SchemaChange& change : changes) make_change(schema, plan_.target, change, dry_run_, report_);
  if (apart) claim();
}

void TableTarget::complete(const Counts& counts) {
  begin();
  uncommitted_ += counts;
  if (plan_.rebuild) {
    state_.trusted = false;
    run_ddl({{.action = Action::SwapShadow,
              .shadow = plan_.rebuild->shadow,
              .is_locked = plan_.has_writers,
              .steps = &plan_.rebuild->steps}});
    state_.trusted = true;
    plan_.rebuild.reset();
    report_.note("it needed a rebuild, since its new definition cannot be given to it in place");
    save_record();
  }
  // It would end the transaction that the relatives share, so it waits until that has ended.
  if (ties_.suspend && !target_.schema().traits().transactional) return;
  std::vector<SchemaChange> changes = state_.loaded ? std::vector<SchemaChange>() : plan_.load_changes;
  std::ranges::move(std::exchange(plan_.late_changes, {}), std::back_inserter(changes));
  if (!changes.empty()) context_.observer.started(plan_.source, "indexing", 0);
  run_ddl(changes);
}

void TableTarget::commit(const Counts& counts) {
  uncommitted_ += counts;
  if (!ties_.suspend) commit_now();
}

void TableTarget::commit_now() {
  prepare();
  if (!dry_run_) target_.commit();
  committed();
}

void TableTarget::join(Ties ties) { ties_ = std::move(ties); }

void TableTarget::prepare() {
  if (!open_ || dry_run_) return;
  if (std::exchange(awaits_turn_, false)) take_turn();
  Tracking& tracking = state_.tracking;
  if (plan_.is_shared)
    tracking.fingerprint = (record_saved_ ? plan_.record : plan_.before.value_or(plan_.record)).fingerprint();
  stored_rows_ = tracking.rows;
  if (state_.is_tracked()) {
    state_.digests = state_.digests.unsettled_part();
    tracking.rejects = state_.digests.empty() ? 0 : target_.store().count_rejects(id_);
  }
  stream_.prepare(state_.encode());
}

void TableTarget::committed() {
  if (std::exchange(open_, false) && !dry_run_) {
    stream_.committed();
    plan_.epoch = stream_.epoch();
    if (record_saved_) plan_.record_changed = false;
    if (defined_) {
      if (!plan_.changes.empty()) plan_.existing = plan_.rebuild ? plan_.rebuild->old : plan_.target;
      plan_.changes.clear();
      if (!plan_.rebuild) plan_.before = plan_.record;
    }
  }
  if (std::exchange(rejects_cleared_, false)) report_.counts.rejected = report_.counts.refused = 0;
  count(std::exchange(uncommitted_, {}));
  if (state_.is_tracked() && !dry_run_) report_.counts.rejected = state_.tracking.rejects;
}

void TableTarget::conclude(bool thorough) {
  if (thorough && purges()) purge_marked();
  if (!open_ && !has_pending_work()) return;
  complete({});
  commit();
}

bool TableTarget::forget_tracking() {
  if (!state_.is_tracked()) return false;
  const bool trusted = state_.trusted;
  plan_.bucketed = false;
  state_ = {.loaded = true, .trusted = false, .digests = RangeDigests::for_positions(Mapping(plan_).ordered)};
  return trusted;
}

std::optional<DeleteLimit> TableTarget::delete_limit() const {
  // An empty file or answer is more often a fault than the truth.
  if (!context_.options.max_delete && plan_.source.is_counted && plan_.source.estimated_rows == 0) return DeleteLimit();
  if (context_.options.max_delete || !guard_lifted_) return context_.options.max_delete;
  return DeleteLimit{.amount = std::numeric_limits<double>::infinity()};
}

void TableTarget::remove_rejects(std::span<const std::string> keys) {
  begin();
  if (!dry_run_) syncline::remove_rejects(target_, id_, keys);
}

void TableTarget::put_annex(const std::string& bytes) {
  begin();
  if (!dry_run_) target_.store().put_annex(id_, bytes);
}

void TableTarget::purge_marked() {
  erase_marked(temporal::now() - plan_.options.purge_after_seconds.value_or(0) * temporal::kMicrosPerSecond);
}

void TableTarget::count(const Counts& counts) {
  const std::lock_guard lock(report_mutex_);
  report_.counts += counts;
}

void TableTarget::clear_rejects() {
  if (!dry_run_) target_.store().clear_rejects(id_);
  rejects_cleared_ = true;
  uncommitted_.rejected = uncommitted_.refused = 0;
}

void TableTarget::erase_marked(std::int64_t marked_before) {
  begin();
  if (dry_run_) return;
  if (ties_.is_parent) ties_.suspend();
  uncommitted_.erased += target_.erase_marked(Mapping(plan_).table, marked_before);
}

std::vector<StoredStream> TableTarget::add_lanes(size_t count) {
  std::vector<StoredStream> lanes;
  for (int part = 1; lanes.size() < count; ++part) {
    // Far above the epochs that the lanes of any earlier load reached.
    lanes.push_back({.part = part, .epoch = (stream_.epoch() + 1) << 24U});
    if (!target_.store().add_stream(id_, part, lanes.back().epoch)) throw_contended();
  }
  lanes_running_ = true;
  return lanes;
}

ChangeWriter::Settings TableTarget::writer_settings(const Mapping& mapping) const {
  const bool over_live_rows = plan_.ignores_deletes() && mapping.same_key_types && mapping.unique_keys;
  return {.destination = mapping.destination,
          .table_id = id_,
          .table_name = plan_.target.name.display(),
          .reclaims = !mapping.integer_key && (plan_.marks() || over_live_rows),
          .dry_run = dry_run_,
          .batch_bytes = context_.batch_bytes() / 2,
          .ties = ties_};
}

ChangeWriter TableTarget::make_writer(Target& target, const Mapping& mapping, RangeDigests& digests) const {
  return {target, writer_settings(mapping),
          [&digests](std::int64_t position, const Reject&) { digests.unsettle(position); }};
}

}  // namespace syncline
