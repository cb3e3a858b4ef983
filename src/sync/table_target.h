#pragma once

#include <mutex>
#include <vector>

#include "apply/change_writer.h"
#include "state/stream.h"
#include "sync/context.h"
#include "sync/scan_state.h"
#include "sync/table_plan.h"

namespace syncline {

// One table in the target: its definition, its checkpoint and the transactions that change them. Nothing is written
// before `begin`, and in a dry run nothing at all.
class TableTarget {
 public:
  // Reads the checkpoint. Throws if the table holds rows that are not this source's.
  TableTarget(const Context& context, Target& target, TablePlan& plan, TableReport& report);

  // Opens a transaction unless one is open. The first also carries out the plan's changes.
  void begin();
  // Commits the state with the rows that were written, adds these counts to the report, and brings the plan up to date.
  void commit(const Counts& counts = {});

  // In the open transaction.
  void clear_rejects();
  // Where DDL commits, `counts` are added to the report then, and cleared.
  void build_indexes(Counts& counts);

  // Streams for writers that load side by side, each with a checkpoint of its own rows. They can begin after the next
  // commit, and the next `begin` takes their checkpoints into the state.
  std::vector<StoredStream> add_lanes(size_t count);
  // For what a lane has committed. Thread-safe.
  void count(const Counts& counts);

  // `digests` is told of rejects.
  [[nodiscard]] ChangeWriter make_writer(Target& target, const Mapping& mapping, RangeDigests& digests) const;

  ScanState& state() { return state_; }
  Target& target() { return target_; }
  [[nodiscard]] const TablePlan& plan() const { return plan_; }
  // Whether `begin` has something to write even if no row has changed.
  [[nodiscard]] bool has_pending_work() const {
    return plan_.record_changed || !plan_.changes.empty() || !state_.loaded;
  }

 private:
  void read_state();
  void take_in_lanes(std::vector<StoredStream> streams);
  void refuse_if_foreign() const;
  void settle_plan();
  void run_ddl(const std::vector<SchemaChange>& changes, Counts& uncommitted);

  const Context& context_;
  Target& target_;
  TablePlan& plan_;
  TableReport& report_;
  std::string id_;
  bool dry_run_;
  Stream stream_;
  ScanState state_;
  std::vector<StoredStream> lanes_;  // whose checkpoints are in `state_`, and which the next transaction removes
  bool lanes_running_ = false;
  bool starts_afresh_ = false;
  bool defined_ = false;          // the plan's changes have been made, if not yet committed
  bool rejects_cleared_ = false;  // in the open transaction
  std::mutex report_mutex_;
};

}  // namespace syncline
