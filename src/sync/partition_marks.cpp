#include "sync/partition_marks.h"

#include <fmt/core.h>

#include <deque>

#include "base/crash_point.h"
#include "data/row_codec.h"
#include "state/stream.h"

namespace syncline {
namespace {

// A run that has stalled in a transaction holds locks on rows that the next owner of its partitions needs.
constexpr int kLongestStallSeconds = 20;

void start_over(Target& target, const std::string& marks_id, const std::string& table_id, std::int64_t epoch) {
  Stream table(target, table_id, 0, epoch);
  table.begin();
  std::deque<Stream> partitions;
  for (const StoredStream& stored : target.store().streams(marks_id)) {
    partitions.emplace_back(target, marks_id, stored.part, stored.epoch).begin();
    partitions.back().prepare("");
  }
  target.store().clear_rejects(table_id);
  table.commit(ScanState{.loaded = true}.encode());
}

}  // namespace

std::string PartitionMarks::id_of(const Identity& source, const TableName& table) {
  return fmt::format("{:016x}", hash_64("\2" + source.database + '\0' + table.schema + '\0' + table.name));
}

Positions PartitionMarks::take_over(Target& target, const std::vector<Partition>& partitions, bool fences) {
  StateStore& store = target.store();
  fences = fences && !partitions.empty();
  if (fences) target.limit_stalls(kLongestStallSeconds);
  if (fences && store.format() == 0) store.install(kFormatVersion);
  std::deque<Stream> raised;
  Positions positions;
  for (const Partition& partition : partitions) {
    const std::string id = id_of(source_, partition.table);
    StoredStream& mark = marks_[partition] = {.part = partition.number};
    if (fences) {
      mark = raised.emplace_back(target, id, partition.number, 0).begin_in_turn();
      ++mark.epoch;
    }
    for (const StoredStream& stored : fences ? std::vector<StoredStream>() : store.streams(id)) {
      if (stored.part == partition.number) mark = stored;
    }
    positions[partition] = starts_afresh_ ? "" : mark.checkpoint;
  }
  if (fences) target.commit();
  for (Stream& stream : raised) stream.committed();
  return positions;
}

bool PartitionMarks::rewind_if_lost(Target& target, const TableRecord& record, const Table* existing) const {
  const std::vector<StoredStream> streams =
      starts_afresh_ ? std::vector<StoredStream>() : target.store().streams(record.id());
  if (streams.empty() || ScanState::decode(streams[0].checkpoint).rows() == 0) return false;
  if (existing != nullptr && target.holds_rows(existing->name, "")) return false;
  start_over(target, id_of(source_, record.source_table), record.id(), streams[0].epoch);
  return true;
}

void PartitionMarks::check(Target& target, std::span<Task* const> tasks) const {
  for (const Task* task : tasks) {
    const TablePlan& plan = task->plan;
    if (plan.is_shared && plan.epoch > 0 && !plan.other_source &&
        rewind_if_lost(target, plan.record, plan.existing ? &*plan.existing : nullptr))
      throw Error(ErrorKind::Transient, "the target has lost the rows of " + plan.source.name.display());
  }
}

bool PartitionMarks::save(Target& target, const Positions& positions) {
  bool has_written = false;
  for (const auto& [partition, position] : positions) {
    StoredStream& mark = marks_.at(partition);
    if (position == mark.checkpoint) continue;
    if (!std::exchange(has_written, true)) crash_point("before-positions");
    target.begin();
    StateStore& store = target.store();
    const std::string id = id_of(source_, partition.table);
    if (!(mark.epoch == 0 ? store.add_stream(id, mark.part, 1) : store.advance_stream(id, mark.part, mark.epoch))) {
      throw Error(ErrorKind::Contended, fmt::format("another run has taken over partition {} of {}", partition.number,
                                                    partition.table.display()));
    }
    store.put_checkpoint(id, mark.part, position);
    mark = {mark.part, mark.epoch + 1, position};
  }
  return has_written;
}

}  // namespace syncline
