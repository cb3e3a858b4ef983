#pragma once

#include <optional>
#include <vector>

#include "net/tunnel.h"
#include "state/history.h"
#include "state/table_record.h"
#include "sync/context.h"

// Looking at what a target remembers.
namespace syncline {

struct TableStatus {
  TableRecord record;
  bool loaded = false;
  std::uint64_t rows = 0;  // of the source, that the checkpoint covers
  std::uint64_t rejects = 0;
  Capture capture = Capture::Scan;
  std::string position;       // in that mode
  std::vector<PastRun> runs;  // latest first
};

// By name. Throws ErrorKind::Usage if Syncline has not written to the target.
std::vector<TableStatus> read_status(const Address& address, const Environment& environment);

// For what lists the bookkeeping: the target, which must have some.
std::unique_ptr<Target> open_written_target(const Tunnel& way, const Environment& environment);

}  // namespace syncline
