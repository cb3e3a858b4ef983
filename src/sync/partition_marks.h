#pragma once

#include <map>
#include <span>

#include "connector/intake.h"
#include "connector/target.h"
#include "sync/task.h"

namespace syncline {

// The positions that the target keeps for an Intake's partitions. Each is a stream of its own, so runs that have
// different ones commit side by side.
class PartitionMarks {
 public:
  // With `starts_afresh`, each partition is at its beginning until `go_on`.
  PartitionMarks(Identity source, bool starts_afresh) : source_(std::move(source)), starts_afresh_(starts_afresh) {}

  static std::string id_of(const Identity& source, const TableName& table);

  [[nodiscard]] bool starts_afresh() const { return starts_afresh_; }
  void go_on() { starts_afresh_ = false; }

  // Both outside a transaction. See Briefing::take_over.
  Positions take_over(Target& target, const std::vector<Partition>& partitions, bool fences);
  // Puts all of a table's partitions back if the target has lost its rows, and gives whether it has.
  bool rewind_if_lost(Target& target, const TableRecord& record, const Table* existing) const;
  // The same for tables that are about to be written. It then throws ErrorKind::Transient.
  void check(Target& target, std::span<Task* const> tasks) const;

  // Writes those that are new, in a transaction that it opens if need be and leaves open. Gives whether it has. Throws
  // ErrorKind::Contended if another run has taken one over. If the commit fails, this object is of no more use.
  bool save(Target& target, const Positions& positions);

 private:
  Identity source_;
  bool starts_afresh_;
  std::map<Partition, StoredStream> marks_;
};

}  // namespace syncline
