#include "sync/verify.h"

#include <utility>

#include "base/clock.h"
#include "compare/row_comparer.h"
#include "sync/reading.h"
#include "sync/survey.h"

namespace syncline {
namespace {

constexpr size_t kMostExamples = 5;       // of each kind
constexpr size_t kMostSuspects = 50'000;  // more than these are no false alarm

class Verifier {
 public:
  Verifier(const Context& context, Source& source, Target& target, const TablePlan& plan, Findings& findings)
      : context_(context),
        source_(source),
        target_(target),
        plan_(plan),
        mapping_(plan),
        findings_(findings),
        first_look_(std::exchange(findings, {.rows = findings.rows})) {}

  void run() {
    std::vector<Slice> slices = {{.spans = first_look_.spans, .source_rows = findings_.rows}};
    if (first_look_.needs_recheck) {
      if (slices[0].spans.size() > 500) slices[0].spans = {Span()};
    } else {
      SideDigests digests = digest_both_sides(context_, source_, target_, plan_, mapping_);
      findings_.rows = digests.source.total().rows;
      slices = plan_slices(digests.target, digests.source, Wanted::Different, slice_rows(context_, mapping_));
    }
    for (const Slice& slice : slices) compare(slice);
    std::ranges::sort(findings_.suspects);
    findings_.needs_recheck = !first_look_.needs_recheck && !plan_.source.is_counted && findings_.total() > 0 &&
                              findings_.total() <= kMostSuspects;
    if (findings_.needs_recheck) {
      for (const Slice& slice : slices)
        findings_.spans.insert(findings_.spans.end(), slice.spans.begin(), slice.spans.end());
      return;
    }
    findings_.suspects = {};
    findings_.changing = first_look_.total() - std::min(first_look_.total(), findings_.total());
    describe_changed_cells();
  }

 private:
  void read_ours(const std::vector<Span>& spans, const TargetRowSink& take) {
    if (plan_.existing)
      read_target(context_, target_, *plan_.existing, mapping_, {.spans = &spans, .former_names = &plan_.former_names},
                  take);
  }

  void compare(const Slice& slice) {
    const Destination& destination = mapping_.destination;
    const bool keyed = !destination.key.empty();
    RowComparer::Settings settings = comparer_settings(context_, mapping_, slice);
    if (!keyed) settings.handle_width = settings.row_width;
    RowComparer comparer(
        settings, [this](Difference difference, const RowPrint& print, Row row) { note(difference, print, row); });
    read_ours(slice.spans, [&](const RowPrint& print, bool marked, Row row, Row handle) {
      if (!marked) comparer.add_target(print, false, keyed ? handle : row);
    });
    read_source(context_, source_, plan_, mapping_, {.spans = &slice.spans}, [&](Parcel& parcel) {
      for (const Parcel::Misfit& misfit : parcel.misfits) {
        if (misfit.has_identity) comparer.add_source(misfit.print, {});
        if (counts(findings_.unfit, Difference::Repeated, misfit.print)) {
          findings_.examples.push_back(
              {"unfit", keyed ? misfit.reject.key : misfit.reject.values, {}, misfit.reject.cause});
        }
      }
      for (size_t i = 0; i < parcel.prints.size(); ++i) comparer.add_source(parcel.prints[i], parcel.rows[i]);
    });
    comparer.finish();
  }

  // Counts a difference, unless it is new at the second look. True if it should be an example.
  bool counts(std::uint64_t& counter, Difference difference, const RowPrint& print) {
    const std::uint64_t hash =
        (print.fingerprint ^ (print.other_fingerprint * 31)) + static_cast<std::uint64_t>(difference);
    if (first_look_.needs_recheck && !std::ranges::binary_search(first_look_.suspects, hash)) return false;
    if (findings_.suspects.size() < kMostSuspects) findings_.suspects.push_back(hash);
    return ++counter <= kMostExamples;
  }

  [[nodiscard]] std::string describe_key(Row row, bool whole_row) const {
    const Destination& destination = mapping_.destination;
    std::vector<NamedValue> cells;
    for (size_t i = 0; i < (destination.key.empty() ? row.size() : destination.key.size()); ++i) {
      const size_t cell = destination.key.empty() ? i : destination.key[i];
      cells.push_back({destination.columns[cell].name, &destination.columns[cell].type, row[whole_row ? cell : i]});
    }
    return describe_cells(cells);
  }

  void note(Difference difference, const RowPrint& print, Row row) {
    std::vector<Findings::Example>& examples = findings_.examples;
    if (difference == Difference::Extra) {
      if (plan_.sweeps() && counts(findings_.extra, difference, print))
        examples.push_back({"extra", describe_key(row, false)});
    } else if (difference == Difference::Repeated) {
      if (counts(findings_.unfit, difference, print))
        examples.push_back({"unfit", describe_key(row, true), {}, "another row has the same key"});
    } else if (difference != Difference::Changed) {
      if (counts(findings_.missing, difference, print)) examples.push_back({"missing", describe_key(row, true)});
    } else if (counts(findings_.different, difference, print)) {
      changed_.push_back({print, examples.size(), Batch(row.size())});
      changed_.back().row.add_copy(row);
      examples.push_back({"different", describe_key(row, true)});
    }
  }

  // The comparer knows the target's rows only by their hashes, so the few examples are read again.
  void describe_changed_cells() {
    std::vector<Span> spans;
    spans.reserve(changed_.size());
    for (const Changed& changed : changed_) spans.push_back({changed.print.position, changed.print.position});
    std::ranges::sort(spans, {}, &Span::first);
    spans.erase(std::ranges::unique(spans).begin(), spans.end());
    if (spans.empty()) return;
    read_ours(spans, [&](const RowPrint& print, bool marked, Row row, Row /*handle*/) {
      for (Changed& changed : changed_) {
        for (size_t i = 0; !marked && changed.print.identity == print.identity && i < row.size(); ++i) {
          const Column& column = mapping_.destination.columns[i];
          const Value& theirs = changed.row[0][i];
          Findings::Cell cell{column.name, describe_value(theirs, column.type), describe_value(row[i], column.type)};
          if (cell.source != cell.target || theirs.tag() != row[i].tag())
            findings_.examples[changed.example].cells.push_back(std::move(cell));
        }
      }
    });
  }

  struct Changed {
    RowPrint print;
    size_t example;
    Batch row;
  };

  const Context& context_;
  Source& source_;
  Target& target_;
  const TablePlan& plan_;
  const Mapping mapping_;
  Findings& findings_;
  const Findings first_look_;
  std::vector<Changed> changed_;
};

}  // namespace

void verify_table(const Context& context, TablePlan& plan, TableReport& report) {
  const Pool<Source>::Lease source = context.sources.acquire();
  const Pool<Target>::Lease target = context.targets.acquire();
  const Stopwatch watch;
  try {
    plan.profiled = true;
    report.absent = !plan.existing;
    if (report.absent) report.note("the target has no such table");
    for (const ColumnRecord& names : plan.record.columns) {
      if (!plan.existing || plan.existing->column(names.target) != nullptr) continue;
      report.absent = true;
      report.note("the target has no column " + names.target);
    }
    if (plan.before && (!plan.changes.empty() || plan.rebuild))
      report.note("its definition has changed since the last sync");
    Verifier(context, *source, *target, plan, report.findings).run();
  } catch (...) {
    report.error = current_error();
    report.findings = {};
  }
  report.seconds += watch.seconds();
}

}  // namespace syncline
