#include "sync/reconcile.h"

#include <utility>

#include "base/clock.h"
#include "base/crash_point.h"
#include "base/thread_group.h"
#include "compare/row_comparer.h"
#include "data/row_codec.h"
#include "sync/guard.h"
#include "sync/reading.h"

namespace syncline {
namespace {

class Reconciler {
 public:
  Reconciler(const Context& context, Source& source, TableTarget& table, const Mapping& mapping)
      : context_(context),
        source_(source),
        table_(table),
        mapping_(mapping),
        state_(table.state()),
        writer_(table.make_writer(table.target(), mapping, state_.digests)) {}

  Counts run(const std::vector<Slice>& slices) {
    table_.begin();
    table_.clear_rejects();
    for (const Slice& slice : slices) state_.digests.forget(slice.spans);
    live_rows_ = state_.digests.total().rows;
    std::unique_ptr<RowComparer> next;
    for (size_t i = 0; i < slices.size(); ++i) {
      const std::unique_ptr<RowComparer> comparer = next ? std::move(next) : read_ours(slices[i]);
      ThreadGroup ahead([] {});
      if (i + 1 < slices.size()) {
        ahead.start([&] { next = read_ours(slices[i + 1]); });
        ahead_ = &ahead;
      }
      compare(slices[i], *comparer);
      await_target();
    }
    crash_point("compared");
    check_guard(table_.delete_limit(), live_rows_, deletes_, inserts_);
    state_.trusted = true;
    return flush();
  }

 private:
  struct Noted {
    RowPrint print;
    size_t cells;
    Difference difference;
  };

  Counts flush() {
    Counts counts = writer_.flush();
    counts.zero_dates = std::exchange(zero_dates_, 0);
    return counts;
  }

  std::unique_ptr<RowComparer> read_ours(const Slice& slice) {
    const TablePlan& plan = table_.plan();
    auto comparer = std::make_unique<RowComparer>(comparer_settings(context_, mapping_, slice),
                                                  std::bind_front(&Reconciler::note, this));
    const bool dry_run = context_.options.dry_run;
    if (plan.existing || !dry_run) {
      read_target(context_, table_.target(), dry_run ? *plan.existing : mapping_.table, mapping_,
                  {.spans = &slice.spans, .former_names = &plan.former_names},
                  [&](const RowPrint& print, bool marked, Row /*row*/, Row handle) {
                    if (!marked || plan.marks()) comparer->add_target(print, marked, handle);
                    live_rows_ += marked ? 0 : 1;
                  });
    }
    return comparer;
  }

  void compare(const Slice& slice, RowComparer& comparer) {
    read_source(context_, source_, table_.plan(), mapping_, {.spans = &slice.spans}, [&](Parcel& parcel) {
      if (!parcel.misfits.empty()) await_target();
      for (Parcel::Misfit& misfit : parcel.misfits) {
        state_.digests.add(misfit.print);
        has_unknown_rows_ = has_unknown_rows_ || misfit.is_unknown;
        if (misfit.has_identity) comparer.add_source(misfit.print, {});
        writer_.reject(std::move(misfit.reject), misfit.print.position);
      }
      for (size_t i = 0; i < parcel.prints.size(); ++i) {
        state_.digests.add(parcel.prints[i]);
        comparer.add_source(parcel.prints[i], parcel.rows[i]);
      }
    });
    comparer.finish();
  }

  // While another thread reads the target, differences wait in memory.
  void note(Difference difference, const RowPrint& print, Row row) {
    if (ahead_ == nullptr) {
      mend(difference, print, row);
      return;
    }
    noted_.append_raw(Noted{print, row.size(), difference});
    encode_row(noted_, row);
    if (noted_.size() > context_.batch_bytes()) await_target();
  }

  void await_target() {
    if (ahead_ != nullptr) std::exchange(ahead_, nullptr)->join();
    std::vector<Value> row;
    for (const char* at = noted_.view().begin(); at != noted_.view().end();) {
      const auto noted = take_raw<Noted>(at);
      row.resize(noted.cells);
      decode_row(at, row);
      mend(noted.difference, noted.print, row);
    }
    noted_.clear();
  }

  void mend(Difference difference, const RowPrint& print, Row row) {
    switch (difference) {
      case Difference::Repeated: writer_.reject(row, "another row has the same key", print.position); return;
      case Difference::Changed: writer_.add(Change::Update, row, print.position); break;
      case Difference::Extra:
        if (!table_.plan().sweeps()) return;
        if (has_unknown_rows_) {
          state_.digests.unsettle(print.position);
          table_.note("rows that have left the source are kept, since a record that cannot be read may be one of them");
          return;
        }
        ++deletes_;
        writer_.add(Change::Delete, row, print.position);
        return;
      default:
        ++inserts_;
        writer_.add(difference == Difference::Marked ? Change::Revive : Change::Insert, row, print.position);
    }
    zero_dates_ += print.zero_dates;
    // A delete must wait for the guard.
    if (table_.commits_in_steps() && deletes_ == 0 && inserts_ % 1024 == 0 && since_commit_.seconds() > 2) {
      state_.trusted = false;
      table_.commit(flush());
      table_.begin();
      since_commit_ = {};
    }
  }

  const Context& context_;
  Source& source_;
  TableTarget& table_;
  const Mapping& mapping_;
  ScanState& state_;
  ChangeWriter writer_;
  ThreadGroup* ahead_ = nullptr;
  Buffer noted_;
  std::uint64_t live_rows_ = 0;
  std::uint64_t deletes_ = 0;
  std::uint64_t inserts_ = 0;
  std::uint64_t zero_dates_ = 0;
  bool has_unknown_rows_ = false;
  Stopwatch since_commit_;
};

}  // namespace

Counts reconcile(const Context& context, Source& source, TableTarget& table, const Mapping& mapping,
                 const std::vector<Slice>& slices) {
  return Reconciler(context, source, table, mapping).run(slices);
}

}  // namespace syncline
