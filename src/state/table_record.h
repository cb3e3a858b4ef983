#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "config/options.h"
#include "connector/read.h"
#include "connector/state_store.h"
#include "data/table.h"

namespace syncline {

// The version of all that docs/formats.md describes.
constexpr int kFormatVersion = 1;

struct ColumnRecord {
  std::string source;
  std::string target;
  // As they were at the last run.
  std::string source_type;
  bool nullable = true;
  std::string treatment;  // its mask and its type, if the settings give any
  std::string fallback;   // its default, under --ddl full

  bool operator==(const ColumnRecord&) const = default;
};

// What the target remembers of one table that Syncline feeds.
struct TableRecord {
  std::string source_address;
  std::string source_database;
  TableName source_table;
  TableName target_table;
  Settings settings;
  std::vector<std::string> tables;  // the --table and --exclude that chose it
  std::vector<std::string> excludes;
  std::vector<ColumnRecord> columns;
  std::vector<ColumnRecord> retired;        // in the target, and no longer fed
  std::vector<std::string> source_columns;  // all of them, in order
  std::vector<std::string> hidden;          // source columns that are masked or dropped
  std::vector<std::string> key;             // source columns
  std::map<std::string, std::string> made;  // the names of the indexes and foreign keys that we add, by what they are
  bool created = false;                     // by Syncline, which may therefore rebuild it

  bool operator==(const TableRecord&) const = default;

  [[nodiscard]] std::string id() const;
  [[nodiscard]] bool is_from(const Identity& source) const {
    return source_address == source.address || source_database == source.database;
  }
  // Null if that source column is not fed.
  [[nodiscard]] const ColumnRecord* column(const std::string& source) const;
  // Empty unless all are fed.
  [[nodiscard]] std::vector<std::string> target_names(const std::vector<std::string>& sources) const;
  [[nodiscard]] bool has_made_index(const std::string& name) const { return has_made(name, false); }
  [[nodiscard]] bool has_made_foreign_key(const std::string& name) const { return has_made(name, true); }
  void save(StateStore& store) const;
  [[nodiscard]] std::uint64_t fingerprint() const;

 private:
  // MySQL gives a foreign key an index of the same name.
  [[nodiscard]] bool has_made(const std::string& name, bool foreign_key) const;
  [[nodiscard]] std::string encode() const;
};

struct StoredRecord {
  TableRecord record;
  std::int64_t epoch = 0;
};

// Throws if a later release wrote the bookkeeping.
void check_format(StateStore& store);
std::vector<StoredRecord> load_records(StateStore& store);

}  // namespace syncline
