#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compare/row_print.h"
#include "connector/installer.h"
#include "connector/target.h"
#include "state/table_record.h"

namespace syncline {

// For a change that cannot be made in place.
struct Rebuild {
  Table old;  // after the plan's `changes`
  TableName shadow;
  std::vector<SchemaChange> steps;
};

// How the table's changes are found.
struct CapturePlan {
  Capture mode = Capture::Scan;
  Column cursor;  // also the stamp
  // Differs from the last run's if changes may have gone unseen in between.
  std::uint64_t fingerprint = 0;
  std::string version;     // under `log`, what the source adds to it
  std::string blind_spot;  // why it must be compared in every thorough round; mostly empty
  std::string doubt;       // why it must be compared in this round
};

// What a run will do with one table, decided from the two catalogues and the table's record.
struct TablePlan {
  Table source;
  TableOptions options;  // with each column under its own name in the source
  std::string mask_key;

  std::optional<Table> existing;  // the target's table as it is
  Table target;                   // as it will be when the rows are written
  std::vector<SchemaChange> changes;
  std::optional<Rebuild> rebuild;
  std::vector<SchemaChange> load_changes;           // made when a first load ends
  std::vector<SchemaChange> late_changes;           // made after the rows in any run
  std::vector<ForeignKey> late_keys;                // made when all tables are done
  std::map<std::string, std::string> former_names;  // of the target's columns that `changes` rename
  std::set<std::string> scrubbed;                   // the target's columns whose present values must go
  bool erases_marked = false;
  bool has_writers = false;     // an application writes to the target, and must wait during a rebuild
  bool is_read_afresh = false;  // an incremental source has started from the beginning
  bool is_shared = false;       // other runs may be writing other rows of it
  bool adopts = false;          // it may hold rows from elsewhere
  bool approved = false;        // by --reload: a change that would hold the table goes through
  size_t most_key_bytes = 0;    // 0 for no limit

  TableRecord record;
  std::optional<TableRecord> before;  // if the table is there and this source has fed it
  bool record_changed = false;
  std::optional<std::string> other_source;
  std::int64_t epoch = 0;
  bool profiled = false;  // its loose values have been looked at in this run
  CapturePlan capture;
  bool bucketed = false;  // a row's position is its bucket
  bool target_picks_buckets = false;
  std::vector<std::string> notes;

  [[nodiscard]] Watch watch() const;

  // A table that once marked its deletes keeps its marks when it starts to ignore them.
  [[nodiscard]] bool marks() const {
    const bool has_marks = existing && existing->column(kDeletedAt) != nullptr;
    return !record.key.empty() &&
           (options.deletes == Deletes::Soft || (options.deletes == Deletes::Ignore && has_marks));
  }
  [[nodiscard]] bool ignores_deletes() const { return options.deletes == Deletes::Ignore && !record.key.empty(); }
  // Whether a row that a read does not deliver has left.
  [[nodiscard]] bool sweeps() const { return !ignores_deletes() && capture.mode != Capture::Incremental; }
  // Empty if it has none.
  [[nodiscard]] std::string mask_of(const std::string& source_column) const {
    return options.masks.contains(source_column) ? options.masks.at(source_column) : "";
  }
};

// The columns that travel, side by side. It is out of date once the plan changes.
struct Mapping {
  explicit Mapping(const TablePlan& plan);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() = default;

  [[nodiscard]] RowPrinter printer() const { return {destination.key, ordered, buckets}; }
  // For rows that are a key alone.
  [[nodiscard]] RowPrinter key_printer() const;

  Table table;  // that is written: the plan's target, or its shadow
  std::vector<Column> source_columns;
  std::vector<Column> masked_columns;  // what each has become after its mask
  Destination destination;
  bool unique_keys = true;    // no two source rows can have one key in the target's form
  bool ordered = false;       // see RowPrinter
  bool source_seeks = false;  // an index finds the rows of a span
  bool target_seeks = false;
  bool same_key_types = true;          // the target takes keys as equal exactly if the source does
  std::vector<size_t> bucketable;      // the positions in the key that a bucket can be made of
  std::vector<size_t> buckets;         // the same, if the plan is bucketed
  std::vector<Column> source_buckets;  // their columns, if the source comes to the same buckets
  bool integer_key = true;             // so no key has two spellings
};

}  // namespace syncline
