#pragma once

#include <deque>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include <set>
#include "config/job.h"
#include "net/tunnel.h"
#include "sync/bookmark.h"
#include "sync/context.h"
#include "sync/foreign_keys.h"
#include "sync/log_backlog.h"
#include "sync/partition_marks.h"
#include "sync/planner.h"
#include "sync/receipts.h"
#include "sync/selection.h"
#include "sync/silence.h"
#include "sync/task.h"

namespace syncline {

// One pair of connections and one plan for each table. It makes one pass over the tables, on one snapshot of the
// source. A run that follows then makes further rounds, for as long as the plans hold.
class Attempt {
 public:
  // Connects to both sides.
  Attempt(const Job& job, Purpose purpose, const Environment& environment);

  // New tables under `log` that a run which follows leaves to a SideLoad. Meanwhile it keeps all of the log.
  struct Aside {
    std::set<TableName> tables;
    std::set<TableName> tried;
    bool takes_more = true;
  };
  // Both before `run`. The second is for that load itself, which leaves the log to the other.
  void put_aside_in(Aside& aside) { aside_ = &aside; }
  void load_only() { only_stands_ = true; }

  // Works on the tables of `only`, or if the report is still empty, on all that the job selects. A table's failure goes
  // into its report; what is thrown concerns them all.
  void run(RunReport& report, const std::vector<TableName>& only);

  // The rest is for after `run`.

  // Whether an Intake has more for another `run` with the same report. The job must then have lost its --reload.
  [[nodiscard]] bool has_more() const { return has_more_; }
  // Shows no more steps.
  void fall_silent() { observer_ = &silence_; }

  // Those that have not failed.
  [[nodiscard]] std::vector<Task*> tasks();
  [[nodiscard]] const std::vector<Reference>& references() const { return keys_.remaining; }
  // Whether it can make further rounds.
  [[nodiscard]] bool can_go_on() const { return source_->intake() == nullptr && target_->outlet() == nullptr; }
  Source& source() { return *source_; }
  // In the source's history, that `run` caught up with.
  [[nodiscard]] const std::string& position() const { return position_; }

  // Null unless a table is under `log`.
  LogBacklog* backlog() { return backlog_ ? &*backlog_ : nullptr; }

  // In a new snapshot. Gives false if the source has forgotten one of the tables, or a plan had to change.
  bool work_again(std::span<Task* const> tasks, Observer& observer);
  // Needs the snapshot released. With `all`, also for the tables that have nothing new.
  void hand_in_receipts(RunReport& report, bool all);
  // What needs all tables to have their rows. Each call does what is missing, so a crash here costs nothing.
  void finish_tables();
  void record_history(std::int64_t as_of);

 private:
  // Gives all of the source's tables.
  std::vector<Table> plan(RunReport& report, const std::vector<TableName>& only);
  std::vector<Table> take_snapshot(Planner& planner, const Selection& selection);
  [[nodiscard]] bool is_incremental() const;
  [[nodiscard]] bool commits_as_one() const;
  // Gives whether it has written.
  bool save_progress(Target& target, Source& source);
  void conclude_intake(RunReport& report);
  void choose_mode(TablePlan& plan, const std::string& default_schema);
  // For an Intake or an Outlet, between the plan and the work.
  void prepare_ends(RunReport& report, const std::vector<Table>& tables);
  void plan_keys(RunReport& report, const std::vector<const TableRecord*>& records,
                 const std::vector<const TableRecord*>& vanished, const std::vector<Table>& target_tables, bool first);
  void plan_and_set_up(RunReport& report, const std::vector<TableName>& only);
  void put_aside(bool starts_afresh);
  void drop_keys();
  void release_source();
  void work(std::span<Task* const> tasks, bool is_round, Observer& observer);

  const Job& job_;
  Purpose purpose_;
  const Environment& environment_;
  Tunnel source_way_;
  Tunnel target_way_;
  std::future<std::unique_ptr<Target>> opening_;  // two servers are dialled at once
  std::unique_ptr<Source> source_;
  std::unique_ptr<Target> target_;
  Pacer pacer_;
  std::int64_t started_ = 0;
  std::deque<Task> tasks_;
  KeyPlan keys_;
  std::optional<Receipts> receipts_;  // if a table is under `trigger`
  std::string position_;
  ChangeLog* log_ = source_->log();  // also behind a transform
  bool expects_log_ = false;
  bool only_stands_ = purpose_ == Purpose::Repair;
  std::vector<TableRecord> logged_records_;  // of all tables under `log` that the source still has
  std::optional<LogBacklog> backlog_;
  std::optional<ChangeLog::Lag> lag_;
  Aside* aside_ = nullptr;
  std::optional<Bookmark> bookmark_;  // of an Intake
  PartitionMarks marks_{source_->identity(), purpose_ == Purpose::Repair || job_.options.reload};
  bool has_more_ = false;
  std::optional<Stopwatch> since_history_;
  Silence silence_;
  Observer* observer_ = &environment_.observer;
  bool is_transformed_ = false;
  bool is_read_afresh_ = false;
  bool has_started_afresh_ = false;  // at any piece of the read
};

}  // namespace syncline
