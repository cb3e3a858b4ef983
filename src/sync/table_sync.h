#pragma once

#include <memory>

#include "compare/spool.h"
#include "sync/context.h"
#include "sync/table_target.h"
#include "sync/task.h"

namespace syncline {

// Brings one table up to date by its capture mode. Tables that commit together take each step in turn. The steps
// before `finish` may be repeated on a later state of the source. Any may throw NeedsWidening or NeedsComparison.
class TableSync {
 public:
  struct Parts {
    const Context& context;
    Pool<Source>::Lease& source;
    TableTarget& table;
    Task& task;
    bool alone;  // so it may give the source back early
  };

  virtual ~TableSync() = default;

  // Gives the number of changes that wait, if it knows.
  virtual std::uint64_t look() { return 0; }
  // Reads what it can without the target, into ChangedRows::kPartitions partitions.
  virtual void gather(Spool& /*spool*/, size_t /*first_partition*/) {}
  // After `gather`: whether `write` and `erase` leave the source alone.
  [[nodiscard]] virtual bool has_gathered_all() const { return false; }
  // Parents first.
  virtual void write() = 0;
  // Children first.
  virtual void erase() {}
  virtual void finish() {}
};

std::unique_ptr<TableSync> sync_by_scan(const TableSync::Parts& parts);
std::unique_ptr<TableSync> sync_by_cursor(const TableSync::Parts& parts);
std::unique_ptr<TableSync> sync_by_trigger(const TableSync::Parts& parts);
std::unique_ptr<TableSync> sync_by_log(const TableSync::Parts& parts);
std::unique_ptr<TableSync> sync_by_increment(const TableSync::Parts& parts);

// Compares the table with the source, whatever its checkpoint holds, and commits. `track` is called before that, with
// the digests of the source's rows in the state, to turn the state into that of another mode. A `reason` goes into
// the report.
void compare_and_track(const TableSync::Parts& parts, const std::string& reason, const std::function<void()>& track);

// Compares the ranges that have rejects, in a tracked table.
void retry_rejects(const TableSync::Parts& parts, const Mapping& mapping);

// Why the checkpoint cannot be built on; nothing if it can. The reason is empty if the user would expect that.
std::optional<std::string> reason_to_compare(const TableSync::Parts& parts);

}  // namespace syncline
