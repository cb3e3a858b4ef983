#include "base/crash_point.h"
#include "compare/change_fold.h"
#include "data/temporal.h"
#include "sync/key_mapper.h"
#include "sync/keyed_writer.h"
#include "sync/log_backlog.h"
#include "sync/table_sync.h"

namespace syncline {
namespace {

// Takes each key's last change into ChangedRows, in batches.
class Sorter {
 public:
  Sorter(const TableSync::Parts& parts, const Mapping& mapping, ChangedRows& rows)
      : parts_(parts),
        mapping_(mapping),
        rows_(rows),
        mapper_(parts.task.plan, mapping),
        batches_{Batch(mapping.source_columns.size()), Batch(mapping.destination.key.size()),
                 Batch(mapping.destination.key.size())} {}

  void add(std::string_view record) {
    auto what = static_cast<Logged>(record[0]);
    if (!mapping_.unique_keys) what = Logged::Key;
    Batch& batch = batches_.at(static_cast<size_t>(what));
    const char* at = batch.arena().keep(record.substr(1)).data();
    decode_row(at, batch.add_row());
    if (batch.used_bytes() >= parts_.context.batch_bytes() / (what == Logged::Whole ? 1 : 2)) flush(what);
  }

  void flush(Logged what) {
    Batch& batch = batches_.at(static_cast<size_t>(what));
    if (batch.empty()) return;
    const Context& context = parts_.context;
    context.cancellation.check();
    if (what == Logged::Whole) {
      context.pacer.pay_for(batch.size());
      context.observer.advanced(parts_.task.plan.source, batch.size());
      mapper_.map(batch, parcel_);
      rows_.keep(parcel_);
    } else if (what == Logged::Gone) {
      rows_.keep_gone(batch.rows(), nullptr);
    } else {
      by_key_or_compare([&] { rows_.fetch_keys(*parts_.source, batch.rows()); });
    }
    batch.reset(what == Logged::Whole ? mapping_.source_columns.size() : mapping_.destination.key.size());
  }

 private:
  const TableSync::Parts& parts_;
  const Mapping& mapping_;
  ChangedRows& rows_;
  RowMapper mapper_;
  Parcel parcel_;
  std::array<Batch, 3> batches_;  // by Logged
};

class LogSync final : public TableSync {
 public:
  explicit LogSync(const Parts& parts)
      : parts_(parts),
        table_(parts.table),
        plan_(table_.plan()),
        tracking_(table_.state().tracking),
        backlog_(*parts.task.backlog),
        news_(backlog_.news(parts.task)),
        mapping_(plan_),
        reason_(reason_to_compare(parts)) {
    if (table_.state().is_tracked() && tracking_.rejects == 0)
      table_.state().digests = RangeDigests::for_positions(mapping_.ordered);
    if (news_.is_truncated && tracking_.mode == Capture::Log) table_.lift_guard();
    if (news_.doubt && reason_ != "") reason_ = news_.doubt;
    if (!reason_ && parts.task.thorough && !plan_.capture.blind_spot.empty()) reason_ = plan_.capture.blind_spot;
  }

  std::uint64_t look() override { return reason_ ? 0 : news_.changes; }

  void gather(Spool& spool, size_t first_partition) override {
    if (reason_ || news_.changes == 0 || std::exchange(has_gathered_, true)) return;
    const Context& context = parts_.context;
    context.observer.started(plan_.source, "applying changes", 0);
    const RangeDigests& digests = table_.state().digests;
    Sorter sorter(
        parts_, mapping_,
        rows_.emplace(context, plan_, mapping_, digests.empty() ? nullptr : &digests, spool, first_partition));
    ChangeFold fold(news_.bytes, context.compare_bytes() / 2);
    KeyMapper keys(plan_, mapping_);
    std::vector<Value> row(mapping_.source_columns.size());
    std::vector<Value> key(mapping_.destination.key.size());
    backlog_.replay(parts_.task, [&](std::string_view record) {
      const bool is_whole = static_cast<Logged>(record[0]) == Logged::Whole;
      const char* at = record.data() + 1;
      decode_row(at, is_whole ? row : key);
      for (size_t i = 0; is_whole && i < key.size(); ++i) key[i] = row[mapping_.destination.key[i]];
      // Two keys that are one in the target are one here too, unless the source can have both.
      fold.add(mapping_.unique_keys ? keys.map(key) : RowPrint{hash_128(record.substr(1))}, record);
    });
    fold.drain([&](std::string_view record) { sorter.add(record); });
    for (const Logged what : {Logged::Whole, Logged::Gone, Logged::Key}) sorter.flush(what);
    crash_point("changes-fetched");
  }

  [[nodiscard]] bool has_gathered_all() const override { return !reason_; }

  void write() override {
    if (rows_) writer_.emplace(parts_.context, table_, mapping_).write_present(*rows_);
    if (!reason_ || std::exchange(compared_, true)) return;
    compare_and_track(parts_, *reason_, [&] {
      ScanState& state = table_.state();
      state.tracking = {
          .mode = Capture::Log, .fingerprint = plan_.capture.fingerprint, .rows = state.digests.total().rows};
      advance();
    });
  }

  void erase() override {
    if (!rows_ || !writer_) return;
    writer_->write_gone(*rows_);
    tracking_.rows += writer_->flush();
    writer_.reset();
    rows_.reset();
  }

  void finish() override {
    if (compared_) return;
    if (parts_.task.thorough && tracking_.rejects > 0) retry_rejects(parts_, mapping_);
    if (parts_.task.saves_position && tracking_.position != backlog_.position()) table_.begin();
    if (table_.is_open()) advance();
    table_.conclude(parts_.task.thorough);
  }

 private:
  void advance() {
    tracking_.position = backlog_.position();
    tracking_.time = temporal::now();
  }

  const Parts parts_;
  TableTarget& table_;
  const TablePlan& plan_;
  Tracking& tracking_;
  const LogBacklog& backlog_;
  const LogBacklog::News news_;
  const Mapping mapping_;
  std::optional<std::string> reason_;  // to compare the table
  bool has_gathered_ = false;
  bool compared_ = false;
  std::optional<ChangedRows> rows_;
  std::optional<KeyedWriter> writer_;
};

}  // namespace

std::unique_ptr<TableSync> sync_by_log(const TableSync::Parts& parts) { return std::make_unique<LogSync>(parts); }

}  // namespace syncline
