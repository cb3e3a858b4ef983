#include "state/history.h"

#include <nlohmann/json.hpp>

namespace syncline {

// NOLINTNEXTLINE(misc-use-internal-linkage): the library finds these by argument-dependent look-up
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PastRun, as_of, seconds, status, error, inserted, updated, deleted,
                                                rejected, lag_bytes, retained_bytes)

void save_runs(StateStore& store, const std::vector<PastRun>& runs) {
  constexpr size_t kKept = 20;
  std::vector<StoredRun> stored;
  stored.reserve(runs.size());
  for (const PastRun& run : runs) {
    stored.push_back(
        {run.table_id, run.started, nlohmann::json(run).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)});
  }
  if (!stored.empty()) store.add_runs(stored, kKept);
}

std::map<std::string, std::vector<PastRun>> load_runs(StateStore& store) {
  std::map<std::string, std::vector<PastRun>> runs;
  for (const StoredRun& stored : store.runs()) {
    PastRun& run = runs[stored.table_id].emplace_back(nlohmann::json::parse(stored.outcome).get<PastRun>());
    run.table_id = stored.table_id;
    run.started = stored.started;
  }
  return runs;
}

}  // namespace syncline
