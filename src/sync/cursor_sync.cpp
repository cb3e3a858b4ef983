#include "sync/census.h"
#include "sync/keyed_writer.h"
#include "sync/reading.h"
#include "sync/reconcile.h"
#include "sync/table_sync.h"

namespace syncline {
namespace {

// Also serves `stamp`. The census is the table's annex.
class CursorSync final : public TableSync {
 public:
  explicit CursorSync(const Parts& parts)
      : parts_(parts),
        context_(parts.context),
        table_(parts.table),
        plan_(parts.task.plan),
        state_(table_.state()),
        reason_(reason_to_compare(parts)) {}

  void gather(Spool& spool, size_t first_partition) override {
    std::optional<Task::Poll>& polling = parts_.task.poll;
    if (!polling) return;
    Task::Poll& poll = *polling;
    if (reason_ || parts_.task.thorough || std::exchange(polled_, true)) return;
    const Mapping& mapping = mapping_.emplace(plan_);
    if (!mapping.unique_keys) return;
    rows_
        .emplace(context_, plan_, mapping, state_.tracking.rejects > 0 ? &state_.digests : nullptr, spool,
                 first_partition)
        .fetch_where(*parts_.source, parts_.source->cursors()->condition(plan_.capture.cursor, poll.since));
    if (poll.age.seconds() < 1.5) return;
    poll = {poll.next, newest(poll.next)};
  }

  void write() override {
    if (std::exchange(written_, true)) return;
    if (context_.options.follow && !parts_.task.poll) {
      const Cursors::Since since = newest({});
      parts_.task.poll = {since, since};
    }
    if (!reason_ && parts_.task.thorough) {
      RangeDigests stored(0, kMostCensusRanges);
      if (stored.decode(table_.target().store().annex(plan_.record.id()))) {
        check(stored);
      } else {
        reason_ = "";
      }
    }
    if (reason_) compare();
    if (!rows_ || !mapping_) return;
    KeyedWriter writer(context_, table_, *mapping_, KeyedWriter::Digests::Unsettle);
    writer.write_present(*rows_);
    state_.tracking.rows += writer.flush();
    rows_.reset();
  }

  void finish() override {
    if (!reason_) table_.conclude(parts_.task.thorough);
  }

 private:
  // The rows at the highest value are looked at again and again, unless they are many; then the next check has them.
  // A time without a zone may be up to 14 hours ahead and still not lie in the future.
  Cursors::Since newest(const Cursors::Since& former) {
    constexpr int kLargestTie = 2000;
    const Column& cursor = plan_.capture.cursor;
    std::optional<int> hours;
    if (plan_.capture.mode == Capture::Cursor)
      hours = cursor.type.kind == Kind::TimestampTz && !cursor.type.loose ? 0 : 15;
    Cursors& cursors = *parts_.source->cursors();
    const std::string value = cursors.highest(plan_.source, cursor, 0, hours);
    if (value == former.value) return former;
    return {.value = value, .inclusive = value != cursors.highest(plan_.source, cursor, kLargestTie, hours)};
  }

  void compare() {
    compare_and_track(parts_, reason_.value_or(""), [this] {
      state_.tracking = {.mode = plan_.capture.mode, .fingerprint = plan_.capture.fingerprint};
      if (!context_.options.dry_run) lay_out(find_horizon(*parts_.source, plan_), RangeDigests(state_.digests));
    });
  }

  // The target's rows are the source's now, apart from those in the state's unsettled ranges.
  void lay_out(const std::string& horizon, const RangeDigests& known) {
    const bool was_bucketed = plan_.bucketed;
    const RangeDigests census = fresh_census(context_, *parts_.source, plan_, horizon, known);
    state_.tracking.bucketed = plan_.bucketed;
    state_.tracking.weight = weight_of(census);
    const bool moved = parts_.source->has_moved(plan_.source);
    if (plan_.bucketed != was_bucketed) {
      const bool unsettled = state_.digests.total().unsettled;
      state_.digests = RangeDigests::for_positions(false);
      if (unsettled) unsettle_all();
    }
    if (moved) unsettle_all();
    keep(horizon, census);
  }

  void unsettle_all() {
    state_.digests = RangeDigests(62);
    for (const std::int64_t id : {-2, -1, 0, 1}) state_.digests.unsettle(state_.digests.span_of(id).first);
  }

  void keep(const std::string& horizon, const RangeDigests& census) {
    state_.tracking.position = horizon;
    state_.tracking.rows = census.total().rows;
    Buffer bytes;
    census.encode(bytes);
    table_.put_annex(std::string(bytes.view()));
  }

  void check(RangeDigests& stored) {
    Source& source = *parts_.source;
    const Horizons horizons{state_.tracking.position, find_horizon(source, plan_)};
    CensusPair now = bisect(context_, source, plan_, horizons, stored);
    stored.merge_flags(state_.digests);
    const Mapping mapping(plan_);
    const std::vector<Slice> slices = plan_slices(stored, now.before, Wanted::Different, slice_rows(context_, mapping));
    if (slices.empty() && horizons.before == horizons.after) return;
    state_.digests = stored;
    if (!slices.empty()) {
      context_.observer.started(plan_.source, "comparing", 0);
      const Counts counts = reconcile(context_, source, table_, mapping, slices);
      table_.uncommitted() += counts;
    }
    if (source.has_moved(plan_.source)) distrust(slices, now);
    state_.digests = state_.digests.unsettled_part();
    if (is_lopsided(now.after) && weight_of(now.after) > 2 * state_.tracking.weight) {
      lay_out(horizons.after, now.after);
    } else {
      keep(horizons.after, now.after);
    }
  }

  // The rows that were read may not be those that were digested, and the source could go back to the latter.
  void distrust(const std::vector<Slice>& slices, CensusPair& now) {
    const auto was_read = [&](std::int64_t position) {
      return std::ranges::any_of(slices, [&](const Slice& slice) { return covers(slice.spans, position); });
    };
    now.after.widen_to(now.before.shift());
    now.before.widen_to(now.after.shift());
    RangeDigests suspects(now.after.shift());
    for (const RangeDigests* digests : {&state_.digests, &now.after}) {
      for (const std::int64_t id : digests->sorted_ids()) {
        const std::int64_t position = digests->span_of(id).first;
        const RangeDigests::Digest* before = now.before.find(id);
        const bool redigested = digests == &now.after && (before == nullptr || !before->matches(*digests->find(id)));
        if (redigested || was_read(position)) suspects.unsettle(position);
      }
    }
    state_.digests.merge(suspects);
  }

  const Parts parts_;
  const Context& context_;
  TableTarget& table_;
  TablePlan& plan_;
  ScanState& state_;
  std::optional<std::string> reason_;  // to compare the table
  bool polled_ = false;
  bool written_ = false;
  std::optional<Mapping> mapping_;
  std::optional<ChangedRows> rows_;
};

}  // namespace

std::unique_ptr<TableSync> sync_by_cursor(const TableSync::Parts& parts) { return std::make_unique<CursorSync>(parts); }

}  // namespace syncline
