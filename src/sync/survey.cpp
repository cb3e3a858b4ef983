#include "sync/survey.h"

#include "base/thread_group.h"
#include "sync/reading.h"

namespace syncline {
namespace {

// If none of a range's rows is newer than the mark, they are among those that its digest covers. If there are as many,
// they are the same.
std::optional<RangeDigests> probe_ranges(ChangeProbe& probe, const TablePlan& plan, const Mapping& mapping,
                                         const ScanState& state, const CatchUp& catch_up) {
  const RangeDigests& stored = state.digests;
  const std::string touched = probe.touched_since(plan.source, state.mark);
  const auto counted = touched.empty() ? std::nullopt : probe.count(plan.source, "", 0, touched, 1);
  if (!counted) return std::nullopt;
  const ChangeProbe::Range whole = counted->at(0);
  const bool is_covered = whole.touched == 0 || (catch_up && catch_up(whole, touched));
  if (is_covered && whole.rows == stored.total().rows) return stored;
  if (!mapping.ordered) return std::nullopt;
  const auto ranges = probe.count(plan.source, plan.record.key[0], stored.shift(), is_covered ? "false" : touched,
                                  4 * RangeDigests::kMostRanges);
  if (!ranges) return std::nullopt;
  RangeDigests digests(stored.shift());
  for (const ChangeProbe::Range& range : *ranges) {
    const RangeDigests::Digest* before = stored.find(range.id);
    const bool same = before != nullptr && range.touched == 0 && range.rows == before->rows;
    digests.add(stored.span_of(range.id).first,
                same ? *before : RangeDigests::Digest{.rows = range.rows, .unsettled = true});
  }
  return digests;
}

RangeDigests digest_source(const Context& context, Source& source, const TablePlan& plan, const Mapping& mapping,
                           int shift, const Extent& extent) {
  RangeDigests digests(shift);
  read_source(context, source, plan, mapping, extent, [&](Parcel& parcel) {
    for (const RowPrint& print : parcel.prints) digests.add(print);
    for (const Parcel::Misfit& misfit : parcel.misfits)
      digests.add(misfit.print.position, {.rows = 1, .unsettled = true});
  });
  return digests;
}

// By a sample. Then reading the source twice would cost more than it saves of the target.
bool differs_nearly_everywhere(const Context& context, Source& source, const TablePlan& plan, const Mapping& mapping,
                               const RangeDigests& stored) {
  constexpr size_t kSamples = 16;
  if (!mapping.source_seeks || !mapping.unique_keys || stored.size() < 20 * kSamples) return false;
  const std::vector<std::int64_t> ids = stored.sorted_ids();
  std::vector<Span> spans;
  spans.reserve(kSamples);
  for (size_t i = 0; i < kSamples; ++i) spans.push_back(stored.span_of(ids[(2 * i + 1) * ids.size() / kSamples / 2]));
  const RangeDigests now = digest_source(context, source, plan, mapping, stored.shift(), {.spans = &spans});
  const auto has_changed = [&](std::int64_t id) {
    return stored.find(id) != nullptr && !now.find(id)->matches(*stored.find(id));
  };
  return now.shift() == stored.shift() &&
         std::ranges::count_if(now.sorted_ids(), has_changed) >= std::ssize(spans) * 5 / 8;
}

}  // namespace

Survey survey_source(const Context& context, Source& source, const TablePlan& plan, const Mapping& mapping,
                     const ScanState& state, const CatchUp& catch_up) {
  context.observer.started(plan.source, "scanning", plan.source.estimated_rows);
  if (ChangeProbe* probe = source.probe(); probe != nullptr && state.trusted && !state.mark.empty()) {
    if (auto digests = probe_ranges(*probe, plan, mapping, state, catch_up)) return {std::move(*digests), true};
  }
  if (state.loaded && differs_nearly_everywhere(context, source, plan, mapping, state.digests))
    return {.digests = state.digests, .is_skipped = true};
  return {digest_source(context, source, plan, mapping, state.digests.shift(), {})};
}

SideDigests digest_both_sides(const Context& context, Source& source, Target& target, const TablePlan& plan,
                              const Mapping& mapping) {
  const ScanState blank{.digests = RangeDigests::for_positions(mapping.ordered)};
  SideDigests digests{blank.digests, blank.digests};
  ThreadGroup threads([] {});
  threads.start([&] { digests.source = survey_source(context, source, plan, mapping, blank, nullptr).digests; });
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
