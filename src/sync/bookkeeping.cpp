#include "sync/bookkeeping.h"

#include <fmt/format.h>

#include <set>

#include "state/stream.h"
#include "sync/scan_state.h"
#include "sync/selection.h"

namespace syncline {
namespace {

Identity identify(const Job& job, const Environment& environment, const std::vector<StoredRecord>& records) {
  try {
    const Tunnel way(job.source, environment.cancellation);
    return environment.drivers.open_source(way.address(), environment.cancellation)->identity();
  } catch (const Error&) {
    // After a migration the source may well be gone.
    const Identity guess{.address = job.source.canonical()};
    if (std::ranges::none_of(records, [&](const StoredRecord& stored) { return stored.record.is_from(guess); })) throw;
    return guess;
  }
}

}  // namespace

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
    tables.push_back(
        {std::move(stored.record), state.loaded, state.digests.total().rows, rejects[id], std::move(runs[id])});
  }
  std::ranges::sort(tables, {}, [](const TableStatus& table) { return table.record.target_table; });
  return tables;
}

std::vector<Detached> detach(const Job& job, const Environment& environment) {
  const Tunnel way(job.target, environment.cancellation);
  const auto target = environment.drivers.open_target(way.address(), environment.cancellation);
  StateStore& store = target->store();
  const std::vector<StoredRecord> records = load_records(store);
  if (store.format() == 0) return {};
  const Identity source = identify(job, environment, records);
  std::set<std::string> addresses;
  for (const StoredRecord& stored : records) addresses.insert(stored.record.source_address);
  if (!records.empty() &&
      std::ranges::none_of(records, [&](const StoredRecord& stored) { return stored.record.is_from(source); })) {
    throw Error(ErrorKind::Usage, "no table of the target comes from that source",
                fmt::format("Its sources are {}.", fmt::join(addresses, ", ")));
  }
  const Selection selection(job.options, source.default_schema, {}, false);
  auto rejects = store.count_rejects();
  std::vector<Detached> detached;
  if (!job.options.dry_run) target->begin();
  for (const auto& [record, epoch] : records) {
    if (!record.is_from(source) || !selection.takes(record.source_table)) continue;
    const bool has_marks = !record.key.empty() && TableOptions::from(record.settings).deletes == Deletes::Soft;
    detached.push_back({record.target_table, has_marks, rejects[record.id()]});
    if (job.options.dry_run) continue;
    if (!store.advance_stream(record.id(), 0, epoch)) throw_contended();
    store.remove_table(record.id());
  }
  if (!job.options.dry_run) {
    if (store.tables().empty()) store.uninstall();
    target->commit();
  }
  std::ranges::sort(detached, {}, &Detached::name);
  return detached;
}

}  // namespace syncline
