#include "sync/scan.h"

#include "base/clock.h"
#include "base/crash_point.h"
#include "compare/row_comparer.h"
#include "sync/guard.h"
#include "sync/load.h"
#include "sync/reconcile.h"
#include "sync/row_mapper.h"
#include "sync/survey.h"
#include "sync/widening.h"

namespace syncline {
namespace {

class Scan {
 public:
  Scan(const Context& context, Pool<Source>::Lease& source, TableTarget& table)
      : context_(context), source_(source), table_(table), plan_(table.plan()), state_(table.state()), mapping_(plan_) {
    if (ChangeProbe* probe = source->probe()) mark_ = probe->mark(plan_.source);
  }

  void run() {
    // Rows can go straight in where the target is known to have none, and no two of them can have one key.
    const bool bulk = !state_.loaded && state_.trusted && mapping_.unique_keys && !context_.options.dry_run;
    if (bulk && state_.digests.empty()) {
      context_.observer.started(plan_.source, "copying", plan_.source.estimated_rows);
      finish(load_rows(context_, source_, table_, mapping_, nullptr));
      return;
    }
    Survey survey = survey_source(context_, *source_, plan_, mapping_, state_);
    crash_point("surveyed");
    check_guard_early(survey.digests.total().rows);
    if (bulk) resume_load(survey.digests);

    const bool seeks = mapping_.source_seeks && mapping_.target_seeks;
    const std::vector<Slice> slices =
        plan_slices(state_.digests, survey.digests, state_.trusted ? Wanted::Different : Wanted::All,
                    seeks ? RowComparer::rows_within(context_.compare_bytes()) / 8 * 7 : 0);
    if (!slices.empty()) {
      announce("comparing", slices);
      finish(reconcile(context_, *source_, table_, mapping_, slices));
    } else if (table_.has_pending_work() || (!survey.probed && mark_ != state_.mark)) {
      finish({});
    }
  }

 private:
  void announce(const char* activity, const std::vector<Slice>& slices) const {
    std::uint64_t rows = 0;
    for (const Slice& slice : slices) rows += slice.source_rows;
    context_.observer.started(plan_.source, activity, rows);
  }

  // Saves writing deletes that the guard would then roll back.
  void check_guard_early(std::uint64_t source_rows) const {
    const RangeDigests::Digest stored = state_.digests.total();
    if (plan_.record.deletes == Deletes::Ignore || !state_.trusted || stored.unsettled || stored.rows <= source_rows)
      return;
    check_guard(context_.options.max_delete, stored.rows, stored.rows - source_rows, 0);
  }

  void resume_load(RangeDigests& surveyed) {
    const std::vector<Slice> slices =
        plan_slices(state_.digests, surveyed, Wanted::Unstored, mapping_.source_seeks ? Span::kHighest : 0);
    if (slices.empty()) return;
    announce("copying", slices);
    table_.commit(load_rows(context_, source_, table_, mapping_, &slices));
  }

  void finish(Counts counts) {
    table_.begin();
    if (!state_.loaded) table_.build_indexes(counts);
    state_.loaded = true;
    state_.mark = mark_;
    table_.commit(counts);
  }

  const Context& context_;
  Pool<Source>::Lease& source_;
  TableTarget& table_;
  const TablePlan& plan_;
  ScanState& state_;
  const Mapping mapping_;
  std::string mark_;
};

}  // namespace

void scan_table(const Context& context, TablePlan plan, TableReport& report) {
  Pool<Source>::Lease source = context.sources.acquire();
  const Pool<Target>::Lease target = context.targets.acquire();
  const Stopwatch watch;
  const auto widen = [&] {
    context.observer.started(plan.source, "checking values", 0);
    widen_for_values(plan, *source, target->schema(), context.batch_bytes());
  };
  const auto scan = [&] {
    for (const std::string& note : plan.notes) report.note(note);
    TableTarget table(context, *target, plan, report);
    Scan(context, source, table).run();
  };
  try {
    context.cancellation.check();
    if (has_undeclared_columns(plan)) widen();
    try {
      scan();
    } catch (const NeedsWidening&) {
      widen();
      scan();
    }
  } catch (...) {
    report.error = current_error();
  }
  report.seconds += watch.seconds();
}

}  // namespace syncline
