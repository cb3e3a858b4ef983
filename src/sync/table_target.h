#pragma once

#include <mutex>
#include <vector>

#include "apply/change_writer.h"
#include "state/stream.h"
#include "sync/context.h"
#include "sync/scan_state.h"
#include "sync/table_plan.h"

namespace syncline {

// Runs the statements of a change, unless this is a dry run, and adds them to the report. A part that the rows can do
// without, such as an index, becomes a note if the target refuses it.
void make_change(Schema& schema, const Table& table, const SchemaChange& change, bool dry_run, TableReport& report);

// One table in the target: its definition, its checkpoint and the transactions that change them. Nothing is written
// before `begin`, and in a dry run nothing at all. It keeps the plan up to date with what has been committed.
class TableTarget {
 public:
  // Reads the checkpoint. Throws if the table holds rows that are not this source's. Needs no open transaction.
  TableTarget(const Context& context, Target& target, TablePlan& plan, TableReport& report,
              std::optional<Standing> standing = {});

  // Opens a transaction unless one is open. The first also carries out the plan's changes.
  void begin();
  // After the last row: swaps a rebuilt table in, and builds indexes. The counts go with the next commit.
  void complete(const Counts& counts);
  // Commits the state with the rows that were written, and adds these counts to the report.
  void commit(const Counts& counts = {});

  // From here on the table shares a transaction with its relatives, and `commit` only takes the counts. Whoever commits
  // for them all calls `prepare` before and `committed` after.
  void join(Ties ties);
  void prepare();
  void committed();

  // For a tracked table: does what is due besides its rows, and commits if anything was written.
  void conclude(bool thorough);
  // Makes the state that of `scan`, with nothing known of the rows. Gives whether it was trusted and another mode's.
  bool forget_tracking();

  // In the open transaction, before whole ranges are compared.
  void clear_rejects();
  // Each opens one if need be.
  void remove_rejects(std::span<const std::string> keys);
  void put_annex(const std::string& bytes);
  void purge_marked();
  void erase_marked(std::int64_t marked_before);

  // Streams for writers that load side by side, each with a checkpoint of its own rows. They can begin after the next
  // commit, and the next `begin` takes their checkpoints into the state.
  std::vector<StoredStream> add_lanes(size_t count);
  // For what a lane has committed. Thread-safe.
  void count(const Counts& counts);

  [[nodiscard]] ChangeWriter::Settings writer_settings(const Mapping& mapping) const;
  // `digests` is told of rejects.
  [[nodiscard]] ChangeWriter make_writer(Target& target, const Mapping& mapping, RangeDigests& digests) const;

  // The deletes to come are known to be meant.
  void lift_guard() { guard_lifted_ = true; }
  [[nodiscard]] std::optional<DeleteLimit> delete_limit() const;

  [[nodiscard]] const Ties& ties() const { return ties_; }
  [[nodiscard]] bool is_swept() const { return rejects_cleared_; }
  [[nodiscard]] bool purges() const { return plan_.marks() && plan_.options.purge_after_seconds; }
  void note(std::string text) { report_.note(std::move(text)); }
  ScanState& state() { return state_; }
  Target& target() { return target_; }
  Counts& uncommitted() { return uncommitted_; }
  [[nodiscard]] const TablePlan& plan() const { return plan_; }
  [[nodiscard]] bool is_open() const { return open_; }
  [[nodiscard]] bool commits_in_steps() const { return !state_.loaded && !plan_.rebuild && !ties_.suspend; }
  // Whether there is something to write even if no row has changed.
  [[nodiscard]] bool has_pending_work() const {
    return plan_.record_changed || !plan_.changes.empty() || !plan_.late_changes.empty() || !state_.loaded;
  }

 private:
  void read_state(const std::vector<StoredStream>& streams);
  void take_in_lanes(const std::vector<StoredStream>& streams);
  void refuse_if_foreign() const;
  void claim();
  void take_turn();
  void define();
  void save_record();
  void run_ddl(const std::vector<SchemaChange>& changes);
  void commit_now();

  const Context& context_;
  Target& target_;
  TablePlan& plan_;
  TableReport& report_;
  std::string id_;
  bool dry_run_;
  Stream stream_;
  ScanState state_;
  Ties ties_;
  std::vector<StoredStream> lanes_;  // whose checkpoints are in `state_`, and which the next transaction removes
  bool lanes_running_ = false;
  bool starts_afresh_ = false;
  bool open_ = false;
  // Of a shared table.
  bool awaits_turn_ = false;
  bool has_had_turn_ = false;
  std::uint64_t stored_rows_ = 0;
  // Each is true from the moment that it is done, committed or not.
  bool defined_ = false;
  bool record_saved_ = false;
  bool rejects_cleared_ = false;
  bool guard_lifted_ = false;
  Counts uncommitted_;
  std::mutex report_mutex_;
};

}  // namespace syncline
