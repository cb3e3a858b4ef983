#pragma once

#include <optional>
#include <vector>

#include "state/history.h"
#include "state/table_record.h"
#include "sync/attempt.h"

// Looking at what a target remembers, and making it forget.
namespace syncline {

struct TableStatus {
  TableRecord record;
  bool loaded = false;
  std::uint64_t rows = 0;  // of the source, that the checkpoint covers
  std::uint64_t rejects = 0;
  std::vector<PastRun> runs;  // latest first
};

// By name. Throws ErrorKind::Usage if Syncline has not written to the target.
std::vector<TableStatus> read_status(const Address& address, const Environment& environment);

struct Detached {
  TableName name;
  bool has_marks = false;
  std::uint64_t rejects = 0;  // that went with the bookkeeping
};

// Removes the bookkeeping of the job's tables, and the bookkeeping tables with the last of them. The rows stay.
// If the source cannot be reached, its address must be the one that was recorded.
std::vector<Detached> detach(const Job& job, const Environment& environment);

// For what lists the bookkeeping: the target, which must have some.
std::unique_ptr<Target> open_written_target(const Tunnel& way, const Environment& environment);

}  // namespace syncline
