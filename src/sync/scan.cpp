#include "base/crash_point.h"
#include "data/temporal.h"
#include "sync/guard.h"
#include "sync/load.h"
#include "sync/reading.h"
#include "sync/reconcile.h"
#include "sync/survey.h"
#include "sync/table_sync.h"
#include "sync/touched.h"

namespace syncline {
namespace {

class Scan {
 public:
  Scan(const TableSync::Parts& parts, std::function<void()> track)
      : context_(parts.context),
        source_(parts.source),
        table_(parts.table),
        plan_(table_.plan()),
        state_(table_.state()),
        track_(std::move(track)),
        had_annex_(state_.is_tracked() &&
                   (state_.tracking.mode == Capture::Cursor || state_.tracking.mode == Capture::Stamp)),
        was_tracked_(table_.forget_tracking()),
        mapping_(plan_) {
    parts.task.report->compared = true;
    // A filter can take other rows although none has changed.
    if (ChangeProbe* probe = source_->probe(); probe != nullptr && plan_.options.where.empty())
      mark_ = probe->mark(plan_.source);
  }

  void run(bool last_read) {
    // Rows can go straight in where the target is known to have none, and no two of them can have one key.
    const bool bulk = table_.commits_in_steps() && state_.trusted && mapping_.unique_keys && !context_.options.dry_run;
    if (bulk && state_.digests.empty()) {
      context_.observer.started(plan_.source, "copying", plan_.source.estimated_rows);
      finish(load_rows(context_, source_, table_, mapping_, nullptr, last_read));
      return;
    }
    Survey survey = take_survey();
    // First, because a row that comes back must find its key free.
    if (plan_.erases_marked) table_.erase_marked(temporal::kInfinity);
    crash_point("surveyed");
    check_guard_early(survey.digests.total().rows);
    if (bulk) resume_load(survey.digests);

    const std::vector<Slice> slices = plan_slices(
        state_.digests, survey.digests, state_.trusted && !survey.is_skipped ? Wanted::Different : Wanted::All,
        slice_rows(context_, mapping_));
    if (!slices.empty()) {
      announce("comparing", slices);
      finish(reconcile(context_, *source_, table_, mapping_, slices));
    } else if (table_.is_open() || table_.has_pending_work() || table_.purges() || survey.afresh || track_ ||
               (!survey.probed && mark_ != state_.mark)) {
      if (survey.afresh) {
        table_.begin();
        table_.clear_rejects();
      }
      finish({});
    }
  }

 private:
  // Another mode keeps no digests of values, but most rows are likely to be equal.
  Survey take_survey() {
    if (!was_tracked_ && (context_.purpose != Purpose::Repair || !state_.trusted || !state_.loaded))
      return survey_source(context_, *source_, plan_, mapping_, state_, std::bind_front(&Scan::catch_up, this));
    SideDigests digests = digest_both_sides(context_, *source_, table_.target(), plan_, mapping_);
    state_.digests = std::move(digests.target);
    state_.trusted = true;
    return {.digests = std::move(digests.source), .afresh = true};
  }

  // Only in the plain case: few rows, and nothing that depends on deletes coming first or on the guard's counts.
  bool catch_up(const ChangeProbe::Range& source, const std::string& filter) {
    const RangeDigests::Digest stored = state_.digests.total();
    const bool is_few = stored.rows > 5000 && source.touched <= source.rows / 8 && source.rows >= stored.rows / 4 * 3;
    const bool is_keyed =
        !mapping_.destination.key.empty() && mapping_.unique_keys && (mapping_.same_key_types || mapping_.integer_key);
    const bool is_plain = !stored.unsettled && plan_.sweeps() && !plan_.erases_marked && !table_.has_pending_work() &&
                          !table_.ties().suspend && plan_.capture.doubt.empty() && !context_.options.max_delete &&
                          !context_.options.dry_run;
    return is_few && is_keyed && is_plain && write_touched(context_, *source_, table_, mapping_, filter);
  }

  void announce(const char* activity, const std::vector<Slice>& slices) const {
    std::uint64_t rows = 0;
    for (const Slice& slice : slices) rows += slice.source_rows;
    context_.observer.started(plan_.source, activity, rows);
  }

  // Saves writing deletes that the guard would then roll back.
  void check_guard_early(std::uint64_t source_rows) const {
    const RangeDigests::Digest stored = state_.digests.total();
    if (!plan_.sweeps() || !state_.trusted || stored.unsettled || stored.rows <= source_rows) return;
    check_guard(table_.delete_limit(), stored.rows, stored.rows - source_rows, 0);
  }

  void resume_load(RangeDigests& surveyed) {
    const std::vector<Slice> slices =
        plan_slices(state_.digests, surveyed, Wanted::Unstored, mapping_.source_seeks ? Span::kHighest : 0);
    if (slices.empty()) return;
    announce("copying", slices);
    table_.commit(load_rows(context_, source_, table_, mapping_, &slices, false));
  }

  void finish(const Counts& counts) {
    table_.complete(counts);
    if (table_.purges()) table_.purge_marked();
    if (had_annex_) table_.put_annex("");
    state_.loaded = true;
    state_.mark = mark_;
    if (track_) track_();
    table_.commit();
  }

  const Context& context_;
  Pool<Source>::Lease& source_;
  TableTarget& table_;
  const TablePlan& plan_;
  ScanState& state_;
  std::function<void()> track_;
  bool had_annex_;
  bool was_tracked_;
  const Mapping mapping_;
  std::string mark_;
};

class ScanSync final : public TableSync {
 public:
  explicit ScanSync(const Parts& parts) : parts_(parts) {}

  void write() override {
    if (!std::exchange(done_, true)) Scan(parts_, nullptr).run(parts_.alone);
  }

 private:
  Parts parts_;
  bool done_ = false;
};

}  // namespace

std::unique_ptr<TableSync> sync_by_scan(const TableSync::Parts& parts) { return std::make_unique<ScanSync>(parts); }

void compare_and_track(const TableSync::Parts& parts, const std::string& reason, const std::function<void()>& track) {
  if (!reason.empty()) parts.task.report->note("it was compared in full, since " + reason);
  Scan(parts, track).run(false);
}

void retry_rejects(const TableSync::Parts& parts, const Mapping& mapping) {
  constexpr size_t kMostSpans = 500;
  RangeDigests& digests = parts.table.state().digests;
  std::vector<Slice> slices(1);
  for (const std::int64_t id : digests.sorted_ids()) {
    if (slices.back().spans.size() == kMostSpans && slice_rows(parts.context, mapping) > 0) slices.emplace_back();
    slices.back().spans.push_back(digests.span_of(id));
  }
  if (digests.empty()) slices[0].spans = {Span()};
  const Counts counts = reconcile(parts.context, *parts.source, parts.table, mapping, slices);
  parts.table.uncommitted() += counts;
  digests = digests.unsettled_part();
}

std::optional<std::string> reason_to_compare(const TableSync::Parts& parts) {
  const ScanState& state = parts.table.state();
  const CapturePlan& capture = parts.task.plan.capture;
  if (state.tracking.mode != capture.mode || !state.trusted || parts.context.purpose == Purpose::Repair) return "";
  if (state.tracking.fingerprint != capture.fingerprint) {
    return capture.mode == Capture::Cursor || capture.mode == Capture::Log
               ? "its definition or its storage may have changed"
               : "its definition, its storage or its triggers may have changed";
  }
  return capture.doubt.empty() ? std::nullopt : std::optional(capture.doubt);
}

}  // namespace syncline
