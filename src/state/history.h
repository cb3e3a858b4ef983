#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "connector/state_store.h"

namespace syncline {

// What one run did with one table.
struct PastRun {
  std::string table_id;
  std::int64_t started = 0;  // when it took its snapshot of the source; see data/temporal.h
  std::int64_t as_of = 0;    // of a run that follows: when it last caught up
  double seconds = 0;
  std::string status;  // done, held or failed
  std::string error;
  std::uint64_t inserted = 0;
  std::uint64_t updated = 0;
  std::uint64_t deleted = 0;
  std::uint64_t rejected = 0;
  // Under `log`: how far it was behind, and how much the source kept for it. Otherwise -1.
  std::int64_t lag_bytes = -1;
  std::int64_t retained_bytes = -1;
};

// Each table keeps its last 20.
void save_runs(StateStore& store, const std::vector<PastRun>& runs);
// By table id, latest first.
std::map<std::string, std::vector<PastRun>> load_runs(StateStore& store);

}  // namespace syncline
