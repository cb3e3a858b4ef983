#include "sync/bookkeeping.h"

#include <fmt/format.h>

#include "state/stream.h"
#include "sync/receipts.h"
#include "sync/scan_state.h"
#include "sync/selection.h"

namespace syncline {

std::unique_ptr<Target> open_written_target(const Tunnel& way, const Environment& environment) {
  auto target = environment.drivers.open_target(way.address(), environment.cancellation);
  check_format(target->store());
  if (target->store().format() == 0) {
    throw Error(ErrorKind::Usage, "Syncline has not written to " + way.address().display(),
                "Name the target of a sync.");
  }
  return target;
}

std::vector<TableStatus> read_status(const Address& address, const Environment& environment) {
  const Tunnel way(address, environment.cancellation);
  const auto target = open_written_target(way, environment);
  StateStore& store = target->store();
  auto runs = load_runs(store);
  auto rejects = store.count_rejects();
  std::vector<TableStatus> tables;
  for (StoredRecord& stored : load_records(store)) {
    const std::string id = stored.record.id();
    const std::vector<StoredStream> streams = store.streams(id);
    if (streams.empty()) continue;
    ScanState state = ScanState::decode(streams[0].checkpoint);
    state.take_in_lanes(streams);
    tables.push_back({std::move(stored.record), state.loaded, state.rows(), rejects[id], state.tracking.mode,
                      position_of(state.tracking.position), std::move(runs[id])});
  }
  std::ranges::sort(tables, {}, [](const TableStatus& table) { return table.record.target_table; });
  return tables;
}

}  // namespace syncline
