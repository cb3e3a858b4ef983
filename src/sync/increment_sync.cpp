// Applies the rows of an incremental read in their order. All of its tables share one transaction with its state.

#include <unordered_map>

#include "data/row_codec.h"
#include "sync/keyed_writer.h"
#include "sync/reading.h"
#include "sync/table_sync.h"
#include "sync/unchanged.h"

namespace syncline {
namespace {

class IncrementSync final : public TableSync {
 public:
  explicit IncrementSync(const Parts& parts)
      : parts_(parts), context_(parts.context), table_(parts.table), plan_(table_.plan()), mapping_(plan_) {}

  void write() override {
    ScanState& state = table_.state();
    const std::uint64_t rows = state.rows();
    // Rows without a key that come again can only be told by their values.
    if (plan_.record.key.empty() && plan_.is_read_afresh && rows > 0) {
      compare_and_track(parts_, "", [&] { track(std::max(rows, state.rows())); });
      return;
    }
    const bool was_tracked = state.tracking.mode == Capture::Incremental;
    track(rows);
    if (plan_.is_read_afresh || !was_tracked) table_.begin();
    if (plan_.is_read_afresh) table_.clear_rejects();
    context_.observer.started(plan_.source, "applying", plan_.source.estimated_rows);
    ReadRequest request = source_request(context_, plan_, mapping_);
    request.with_deleted = true;
    parts_.source->read(request, [this](Batch& batch) {
      context_.cancellation.check();
      context_.pacer.pay_for(batch.size());
      context_.observer.advanced(plan_.source, batch.size());
      const bool looks_up = !plan_.record.key.empty() && !(context_.options.dry_run && table_.has_pending_work());
      looks_up ? merge(batch) : append(batch);
    });
  }

  void finish() override { table_.conclude(true); }

 private:
  void track(std::uint64_t rows) {
    ScanState& state = table_.state();
    state.digests = state.digests.unsettled_part();
    state.tracking = {.mode = Capture::Incremental, .rows = rows, .rejects = state.tracking.rejects};
  }

  void append(Batch& batch) {
    if (plan_.record.key.empty() && std::ranges::any_of(batch.remarks(), &Batch::Remark::is_deleted))
      throw Error(ErrorKind::Usage, "a record is deleted, but the table has no key", "Name one with --key.");
    table_.begin();
    Parcel parcel;
    RowMapper(plan_, mapping_).map(batch, parcel);
    ChangeWriter writer = table_.make_writer(table_.target(), mapping_, table_.state().digests);
    for (Parcel::Misfit& misfit : parcel.misfits) writer.reject(std::move(misfit.reject), misfit.print.position);
    writer.insert(parcel.rows.rows(), [&](size_t row) { return parcel.prints[row].position; });
    const Counts counts = writer.flush();
    table_.state().tracking.rows += counts.inserted;
    table_.uncommitted() += counts;
  }

  // Of the records with one key, only the last counts.
  void split(Batch& batch, Batch& present, Batch& gone) const {
    const std::vector<size_t>& key = mapping_.destination.key;
    std::vector<std::string_view> keys;
    std::unordered_map<std::string_view, size_t> last(batch.size());
    Buffer bytes;
    for (size_t row = 0; row < batch.size(); ++row) {
      bytes.clear();
      for (const size_t cell : key) encode_row(bytes, batch[row].subspan(cell, 1));
      const bool is_whole = std::ranges::none_of(key, [&](size_t cell) { return batch[row][cell].is_null(); });
      if (!is_whole) bytes.append_raw(row);
      const auto [entry, is_new] = last.emplace(keys.emplace_back(batch.arena().keep(bytes.view())), row);
      if (!is_new) inherit_unchanged(batch, std::exchange(entry->second, row), row);
    }
    auto remark = batch.remarks().begin();
    for (size_t row = 0; row < batch.size(); ++row) {
      Batch::Remark* own = remark != batch.remarks().end() && remark->row == row ? &*remark++ : nullptr;
      if (last[keys[row]] != row) continue;
      const bool has_key = std::ranges::none_of(key, [&](size_t cell) { return batch[row][cell].is_null(); });
      if (own != nullptr && own->is_deleted && has_key) {
        std::ranges::transform(key, gone.add_row().begin(), [&](size_t cell) { return batch[row][cell]; });
        continue;
      }
      if (own != nullptr && !own->cause.empty()) present.remarks().emplace_back(std::move(*own)).row = present.size();
      std::ranges::copy(batch[row], present.add_row().begin());
    }
  }

  void merge(Batch& batch) {
    Batch present(mapping_.source_columns.size());
    Batch gone(mapping_.destination.key.size());
    split(batch, present, gone);
    fill_unchanged(context_, table_, mapping_, present);
    Spool spool(ChangedRows::kPartitions, context_.compare_bytes() / 2);
    const RangeDigests& with_rejects = table_.state().digests;
    ChangedRows rows(context_, plan_, mapping_, with_rejects.empty() ? nullptr : &with_rejects, spool, 0);
    Parcel parcel;
    RowMapper(plan_, mapping_).map(present, parcel);
    rows.keep(parcel);
    rows.keep_gone(gone.rows(), {});
    KeyedWriter writer(context_, table_, mapping_);
    try {
      writer.write_present(rows);
      writer.write_gone(rows);
    } catch (const NeedsComparison& need) {
      throw Error(ErrorKind::Failed, need.what());
    }
    const std::int64_t growth = writer.flush();
    std::uint64_t& count = table_.state().tracking.rows;
    count = std::max<std::int64_t>(static_cast<std::int64_t>(count) + growth, 0);
  }

  const Parts parts_;
  const Context& context_;
  TableTarget& table_;
  const TablePlan& plan_;
  const Mapping mapping_;
};

}  // namespace

std::unique_ptr<TableSync> sync_by_increment(const TableSync::Parts& parts) {
  return std::make_unique<IncrementSync>(parts);
}

}  // namespace syncline
