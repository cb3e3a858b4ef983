#include "sync/table_target.h"

#include <fmt/format.h>

#include <utility>

#include "base/crash_point.h"

namespace syncline {

TableTarget::TableTarget(const Context& context, Target& target, TablePlan& plan, TableReport& report)
    : context_(context),
      target_(target),
      plan_(plan),
      report_(report),
      id_(plan.record.id()),
      dry_run_(context.options.dry_run),
      stream_(target, id_, 0, plan.epoch) {
  read_state();
  const bool filled = plan.existing && target.holds_rows(*plan.existing);
  if (filled && !plan.fed_before) refuse_if_foreign();
  // Someone may have emptied the table, or have put rows into one that we had only just made.
  if (!plan.fed_before || (!filled && !state_.digests.empty())) {
    state_ = {.digests = RangeDigests::for_positions(Mapping(plan).ordered)};
    starts_afresh_ = true;
  }
  if (filled && (!plan.changes.empty() || (!state_.loaded && state_.digests.empty()))) state_.trusted = false;
}

void TableTarget::read_state() {
  if (plan_.epoch == 0) return;
  std::vector<StoredStream> streams = target_.store().streams(id_);
  // The source's snapshot was taken after the plan's epoch was read, and may be older than what a later one covers.
  if (streams.empty() || streams[0].epoch != plan_.epoch) throw_contended();
  state_ = ScanState::decode(streams[0].checkpoint);
  take_in_lanes(std::move(streams));
}

void TableTarget::take_in_lanes(std::vector<StoredStream> streams) {
  for (StoredStream& lane : streams) {
    if (lane.part == 0) continue;
    if (!lane.checkpoint.empty()) {
      const ScanState written = ScanState::decode(std::exchange(lane.checkpoint, {}));
      state_.digests.merge(written.digests);
      state_.trusted = state_.trusted && written.trusted;
    }
    lanes_.push_back(std::move(lane));
  }
}

void TableTarget::refuse_if_foreign() const {
  const std::string name = plan_.target.name.display();
  throw Error(ErrorKind::Usage,
              plan_.other_source
                  ? fmt::format("{} in the target holds rows from another source, {}", name, *plan_.other_source)
                  : fmt::format("{} in the target holds rows that Syncline did not put there", name),
              "Empty or rename it, or leave the table out with --exclude.");
}

void TableTarget::begin() {
  if (stream_.is_open()) return;
  if (!dry_run_) {
    stream_.begin();
    StateStore& store = target_.store();
    if (std::exchange(lanes_running_, false)) take_in_lanes(store.streams(id_));
    for (const StoredStream& lane : std::exchange(lanes_, {})) {
      if (!store.advance_stream(id_, lane.part, lane.epoch)) throw_contended();
      store.remove_stream(id_, lane.part);
    }
    if (plan_.record_changed && !defined_) plan_.record.save(store);
    if (std::exchange(starts_afresh_, false) && plan_.epoch > 0) clear_rejects();
  }
  if (defined_) return;
  Counts none;
  run_ddl(plan_.changes, none);
  defined_ = true;
}

void TableTarget::run_ddl(const std::vector<SchemaChange>& changes, Counts& uncommitted) {
  if (changes.empty()) return;
  Schema& schema = target_.schema();
  // Where DDL commits at once, the checkpoint goes first. It already allows for the change, made or not.
  const bool apart = !dry_run_ && !schema.traits().transactional;
  if (apart) commit(std::exchange(uncommitted, {}));
  for (const SchemaChange& change : changes) {
    for (const std::string& statement : schema.statements(plan_.target, change)) {
      try {
        if (!dry_run_) schema.apply(statement);
        if (std::ranges::count(report_.statements, statement) == 0) report_.statements.push_back(statement);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::Failed && error.kind() != ErrorKind::Refused) throw;
        if (change.action != SchemaChange::Action::AddIndex || change.index.primary) {
          throw Error(ErrorKind::Failed,
                      fmt::format("the target refused {}: {}", statement.substr(0, 60), error.what()), error.hint(),
                      error.code());
        }
        report_.note(
            fmt::format("the index on ({}) was not made: {}", fmt::join(change.index.columns, ", "), error.what()));
      }
      crash_point("schema-changed");
    }
  }
  if (!apart) return;
  settle_plan();
  stream_.begin();
}

void TableTarget::settle_plan() {
  if (!plan_.changes.empty()) plan_.existing = plan_.target;
  plan_.changes.clear();
  plan_.record_changed = false;
  plan_.fed_before = true;
}

void TableTarget::commit(const Counts& counts) {
  if (!dry_run_) {
    stream_.commit(state_.encode());
    plan_.epoch = stream_.epoch();
    if (defined_) settle_plan();
  }
  if (std::exchange(rejects_cleared_, false)) report_.counts.rejected = report_.counts.refused = 0;
  count(counts);
}

void TableTarget::count(const Counts& counts) {
  const std::lock_guard lock(report_mutex_);
  report_.counts += counts;
}

void TableTarget::clear_rejects() {
  if (!dry_run_) target_.store().clear_rejects(id_);
  rejects_cleared_ = true;
}

void TableTarget::build_indexes(Counts& counts) {
  std::vector<SchemaChange> changes;
  changes.reserve(plan_.late_indexes.size());
  for (const Index& index : plan_.late_indexes)
    changes.push_back({.action = SchemaChange::Action::AddIndex, .index = index});
  if (!changes.empty()) context_.observer.started(plan_.source, "indexing", 0);
  run_ddl(changes, counts);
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

ChangeWriter TableTarget::make_writer(Target& target, const Mapping& mapping, RangeDigests& digests) const {
  const bool keyed = !mapping.destination.key.empty();
  return {target,
          {.destination = mapping.destination,
           .table_id = id_,
           .reclaims = plan_.marks() || (keyed && plan_.record.deletes == Deletes::Ignore && mapping.same_key_types),
           .dry_run = dry_run_,
           .batch_bytes = context_.batch_bytes() / 2},
          [&digests](std::int64_t position) { digests.unsettle(position); }};
}

}  // namespace syncline
