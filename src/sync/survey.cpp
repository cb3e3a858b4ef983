#include "sync/survey.h"

#include "base/thread_group.h"
#include "sync/reading.h"

namespace syncline {
namespace {

// If none of a range's rows is newer than the mark, they are among those that its digest covers. If there are as many,
// they are the same.
std::optional<RangeDigests> probe_ranges(ChangeProbe& probe, const TablePlan& plan, const Mapping& mapping,
                                         const ScanState& state) {
  const RangeDigests& stored = state.digests;
  const auto whole = probe.count(plan.source, "", 0, state.mark, 1);
  if (!whole) return std::nullopt;
  if (!whole->at(0).touched && whole->at(0).rows == stored.total().rows) return stored;
  if (!mapping.ordered) return std::nullopt;
  const auto ranges =
      probe.count(plan.source, plan.record.key[0], stored.shift(), state.mark, 4 * RangeDigests::kMostRanges);
  if (!ranges) return std::nullopt;
  RangeDigests digests(stored.shift());
  for (const ChangeProbe::Range& range : *ranges) {
    const RangeDigests::Digest* before = stored.find(range.id);
    const bool same = before != nullptr && !range.touched && range.rows == before->rows;
    digests.add(stored.span_of(range.id).first,
                same ? *before : RangeDigests::Digest{.rows = range.rows, .unsettled = true});
  }
  return digests;
}

}  // namespace

Survey survey_source(const Context& context, Source& source, const TablePlan& plan, const Mapping& mapping,
                     const ScanState& state) {
  context.observer.started(plan.source, "scanning", plan.source.estimated_rows);
  if (ChangeProbe* probe = source.probe(); probe != nullptr && state.trusted && !state.mark.empty()) {
    if (auto digests = probe_ranges(*probe, plan, mapping, state)) return {std::move(*digests), true};
  }
  Survey survey{RangeDigests(state.digests.shift())};
  read_source(context, source, plan, mapping, {}, [&](Parcel& parcel) {
    for (const RowPrint& print : parcel.prints) survey.digests.add(print);
    for (const Parcel::Misfit& misfit : parcel.misfits)
      survey.digests.add(misfit.print.position, {.rows = 1, .unsettled = true});
  });
  return survey;
}

SideDigests digest_both_sides(const Context& context, Source& source, Target& target, const TablePlan& plan,
                              const Mapping& mapping) {
  const ScanState blank{.digests = RangeDigests::for_positions(mapping.ordered)};
  SideDigests digests{blank.digests, blank.digests};
  ThreadGroup threads([] {});
  threads.start([&] { digests.source = survey_source(context, source, plan, mapping, blank).digests; });
  threads.run([&] {
    if (!plan.existing) return;
    read_target(context, target, *plan.existing, mapping, {.former_names = &plan.former_names},
                [&](const RowPrint& print, bool marked, Row /*row*/, Row /*handle*/) {
                  if (!marked) digests.target.add(print);
                });
  });
  threads.join();
  return digests;
}

}  // namespace syncline
