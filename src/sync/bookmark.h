#pragma once

#include <span>
#include <string>
#include <vector>

#include "connector/source.h"
#include "state/known_ids.h"
#include "sync/task.h"

namespace syncline {

// What the target keeps for an Intake as a whole: its state, and the ids that it has sent.
class Bookmark {
 public:
  // Reads it, so make it before the snapshot.
  Bookmark(Target& target, const Identity& source);

  static std::string id_of(const Identity& source);

  [[nodiscard]] const std::string& state() const { return state_; }
  [[nodiscard]] bool is_incremental() const { return is_incremental_; }
  // The tables that got rows up to this state, and those that were left out.
  [[nodiscard]] const std::vector<TableName>& fed() const { return fed_; }
  [[nodiscard]] const std::vector<TableName>& passed_over() const { return passed_over_; }
  void start_afresh();

  // Outside a transaction, with all tables of the snapshot.
  void prepare(Target& target, const Intake::Reading& reading, const std::vector<Table>& tables,
               std::span<Task* const> tasks);
  // Writes what is new, in a transaction that it opens if need be and leaves open. Gives whether it has.
  bool save(Target& target, Source& source);

 private:
  [[nodiscard]] std::string encode() const;
  static void add_ids(KnownIds& known, Source& source, const TablePlan& plan);

  std::string id_;
  std::int64_t epoch_ = 0;
  std::string stored_;
  std::string state_;
  bool is_incremental_ = false;
  std::vector<TableName> fed_;
  std::vector<TableName> passed_over_;
  std::vector<Task*> with_ids_;
};

}  // namespace syncline
