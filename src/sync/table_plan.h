#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connector/target.h"
#include "state/table_record.h"

namespace syncline {

// What a run will do with one table, decided from the two catalogues and the table's record.
struct TablePlan {
  Table source;
  std::optional<Table> existing;  // the target's table as it is
  Table target;                   // as it will be after `changes`
  std::vector<SchemaChange> changes;
  std::vector<Index> late_indexes;  // built when the first load ends

  TableRecord record;
  bool record_changed = false;
  bool fed_before = false;  // from this source, so the stored checkpoint describes it
  std::optional<std::string> other_source;
  std::int64_t epoch = 0;
  bool profiled = false;  // its loose values have been looked at in this run
  std::vector<std::string> notes;

  [[nodiscard]] bool marks() const { return record.deletes == Deletes::Soft && !record.key.empty(); }
};

// The columns that travel, side by side. It points into the plan, and is out of date once that changes.
struct Mapping {
  explicit Mapping(const TablePlan& plan);

  std::vector<Column> source_columns;
  Destination destination;
  bool unique_keys = true;    // no two source rows can have one key in the target's form
  bool ordered = false;       // see RowPrinter
  bool source_seeks = false;  // an index finds the rows of a span
  bool target_seeks = false;
  bool same_key_types = true;  // the target takes keys as equal exactly if the source does
};

}  // namespace syncline
