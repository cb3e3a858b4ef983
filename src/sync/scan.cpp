#include "sync/scan.h"

#include "base/crash_point.h"
#include "data/temporal.h"
#include "sync/guard.h"
#include "sync/load.h"
#include "sync/reading.h"
#include "sync/reconcile.h"
#include "sync/survey.h"

namespace syncline {
namespace {

class Scan {
 public:
  Scan(const Context& context, Pool<Source>::Lease& source, TableTarget& table)
      : context_(context), source_(source), table_(table), plan_(table.plan()), state_(table.state()), mapping_(plan_) {
    // A filter can take other rows although none has changed.
    if (ChangeProbe* probe = source->probe(); probe != nullptr && plan_.options.where.empty())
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

    const std::vector<Slice> slices =
        plan_slices(state_.digests, survey.digests, state_.trusted ? Wanted::Different : Wanted::All,
                    slice_rows(context_, mapping_));
    if (!slices.empty()) {
      announce("comparing", slices);
      finish(reconcile(context_, *source_, table_, mapping_, slices));
    } else if (table_.has_pending_work() || purges() || context_.purpose == Purpose::Repair ||
               (!survey.probed && mark_ != state_.mark)) {
      if (context_.purpose == Purpose::Repair) {
        table_.begin();
        table_.clear_rejects();
      }
      finish({});
    }
  }

 private:
  Survey take_survey() {
    if (context_.purpose != Purpose::Repair || !state_.trusted || !state_.loaded)
      return survey_source(context_, *source_, plan_, mapping_, state_);
    SideDigests digests = digest_both_sides(context_, *source_, table_.target(), plan_, mapping_);
    state_.digests = std::move(digests.target);
    return {std::move(digests.source)};
  }

  [[nodiscard]] bool purges() const { return plan_.marks() && plan_.options.purge_after_seconds; }

  void announce(const char* activity, const std::vector<Slice>& slices) const {
    std::uint64_t rows = 0;
    for (const Slice& slice : slices) rows += slice.source_rows;
    context_.observer.started(plan_.source, activity, rows);
  }

  // Saves writing deletes that the guard would then roll back.
  void check_guard_early(std::uint64_t source_rows) const {
    const RangeDigests::Digest stored = state_.digests.total();
    if (plan_.ignores_deletes() || !state_.trusted || stored.unsettled || stored.rows <= source_rows) return;
    check_guard(context_.options.max_delete, stored.rows, stored.rows - source_rows, 0);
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
    if (purges())
      table_.erase_marked(temporal::now() - plan_.options.purge_after_seconds.value_or(0) * temporal::kMicrosPerSecond);
    state_.loaded = true;
    state_.mark = mark_;
    table_.commit();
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

void scan_table(const Context& context, Pool<Source>::Lease& source, TableTarget& table, bool last_read) {
  Scan(context, source, table).run(last_read);
}

}  // namespace syncline
