#include "base/crash_point.h"
#include "compare/key_fold.h"
#include "sync/key_mapper.h"
#include "sync/keyed_writer.h"
#include "sync/receipts.h"
#include "sync/table_sync.h"

namespace syncline {
namespace {

class TriggerSync final : public TableSync {
 public:
  explicit TriggerSync(const Parts& parts)
      : parts_(parts),
        table_(parts.table),
        plan_(table_.plan()),
        tracking_(table_.state().tracking),
        feed_(*parts.source->feed()),
        tag_(plan_.watch().tag()),
        mapping_(plan_) {
    if (table_.state().is_tracked() && tracking_.rejects == 0)
      table_.state().digests = RangeDigests::for_positions(mapping_.ordered);
    follows_ = tracking_.mode == Capture::Trigger && follows_on();
    reason_ = reason_to_compare(parts);
    if (!reason_ && !follows_) {
      reason_ = "the source's history does not go on from where it stands, as after a restore or a long absence";
    } else if (!reason_ && parts.task.thorough && !plan_.capture.blind_spot.empty()) {
      reason_ = plan_.capture.blind_spot;
    }
  }

  std::uint64_t look() override {
    if (compared_) return 0;
    position_ = feed_.position();
    if (!follows_) return 0;
    tally_ = feed_.tally(tag_, position_of(tracking_.position), "");
    if (tally_.truncated) {
      table_.lift_guard();
      reason_ = "it was truncated";
    } else if (tally_.unknown && !reason_) {
      reason_ = "its triggers could not say which rows changed, as under a cascade";
    }
    return reason_ ? 0 : tally_.witness.entries;
  }

  void gather(Spool& spool, size_t first_partition) override {
    rows_.reset();
    if (reason_) return;
    if (!plan_.ignores_deletes()) counted_ = feed_.recount(plan_.watch(), tally_, plan_.options.where);
    if (tally_.witness.entries == 0) return;
    const Context& context = parts_.context;
    context.observer.started(plan_.source, "fetching changes", 0);
    ChangedRows& rows =
        rows_.emplace(context, plan_, mapping_, table_.state().digests.empty() ? nullptr : &table_.state().digests,
                      spool, first_partition);
    Watch watch = plan_.watch();
    watch.key = KeyMapper(plan_, mapping_).source_columns();
    KeyFold fold(watch.key.size(), context.compare_bytes() / 2);
    by_key_or_compare([&] {
      feed_.read_keys(watch, {.from = position_of(tracking_.position)}, [&](Batch& batch) {
        for (size_t i = 0; i < batch.size(); ++i) fold.add(batch[i]);
      });
      fold.drain(context.batch_bytes() / 64,
                 [&](Rows keys, std::span<const Trace> /*traces*/) { rows.fetch_keys(*parts_.source, keys); });
    });
    crash_point("changes-fetched");
  }

  [[nodiscard]] bool has_gathered_all() const override { return !reason_; }

  void write() override {
    if (reason_ && !compared_) compare();
    if (rows_) writer_.emplace(parts_.context, table_, mapping_).write_present(*rows_);
  }

  void erase() override {
    if (reason_) return;
    if (rows_ && writer_) {
      writer_->write_gone(*rows_);
      tracking_.rows += writer_->flush();
      writer_.reset();
      table_.begin();
      tracking_.position = new_receipt(position_);
      tracking_.witness.entries += tally_.witness.entries;
      tracking_.witness.sum += tally_.witness.sum;
      unsure_of_count_ = unsure_of_count_ || rows_->is_near_rejects() || table_.uncommitted().rejected > 0;
    }
    miscounted_ = miscounted_ || (counted_ && (unsure_of_count_ || *counted_ != tracking_.rows));
  }

  void finish() override {
    if (compared_) return;
    if (miscounted_) {
      reason_ = unsure_of_count_ ? "" : "rows left it without a trigger firing, as by TRUNCATE, a cascade or REPLACE";
      if (parts_.context.options.dry_run) table_.uncommitted() = {};
      compare();
      return;
    }
    if (parts_.task.thorough && !parts_.context.options.dry_run && tracking_.rejects > 0)
      retry_rejects(parts_, mapping_);
    table_.conclude(parts_.task.thorough);
  }

 private:
  // The source has the receipt that was committed last, or it has an earlier one and the very entries that came since.
  bool follows_on() {
    const std::string& receipt = parts_.task.receipt;
    if (receipt == tracking_.position) {
      tracking_.former_receipt = receipt;
      tracking_.witness = {};
      return true;
    }
    if (receipt != tracking_.former_receipt) return false;
    const Tally since = feed_.tally(tag_, position_of(receipt), position_of(tracking_.position));
    return !since.lost && since.witness == tracking_.witness;
  }

  void compare() {
    compared_ = true;
    const std::string& receipt = parts_.task.receipt;
    const Witness witness = feed_.tally(tag_, position_of(receipt), "").witness;
    compare_and_track(parts_, reason_.value_or(""), [&] {
      ScanState& state = table_.state();
      state.tracking = {.mode = Capture::Trigger,
                        .fingerprint = plan_.capture.fingerprint,
                        .rows = state.digests.total().rows,
                        .position = new_receipt(position_),
                        .former_receipt = receipt,
                        .witness = witness};
    });
  }

  const Parts parts_;
  TableTarget& table_;
  const TablePlan& plan_;
  Tracking& tracking_;
  ChangeFeed& feed_;
  Tag tag_;
  const Mapping mapping_;

  bool follows_ = false;
  std::optional<std::string> reason_;  // to compare the table
  bool compared_ = false;
  bool unsure_of_count_ = false;
  bool miscounted_ = false;

  // Of the pass in hand.
  std::string position_;
  Tally tally_;
  std::optional<std::uint64_t> counted_;
  std::optional<ChangedRows> rows_;
  std::optional<KeyedWriter> writer_;
};

}  // namespace

std::unique_ptr<TableSync> sync_by_trigger(const TableSync::Parts& parts) {
  return std::make_unique<TriggerSync>(parts);
}

}  // namespace syncline
