#pragma once

#include <cstdint>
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
  std::string source_type;  // as it was at the last run
  bool nullable = true;

  bool operator==(const ColumnRecord&) const = default;
};

// What the target remembers of one table that Syncline feeds.
struct TableRecord {
  std::string source_address;
  std::string source_database;
  TableName source_table;
  TableName target_table;
  std::vector<ColumnRecord> columns;
  std::vector<std::string> key;  // source columns
  bool key_named = false;        // by the user, and not taken from the source's definition
  Deletes deletes = Deletes::Soft;
  bool created = false;  // by Syncline, which may therefore change its definition

  bool operator==(const TableRecord&) const = default;

  [[nodiscard]] std::string id() const;
  [[nodiscard]] bool is_from(const Identity& source) const {
    return source_address == source.address || source_database == source.database;
  }
  void save(StateStore& store) const;
};

struct StoredRecord {
  TableRecord record;
  std::int64_t epoch = 0;
};

// Throws if a later release wrote the bookkeeping.
void check_format(StateStore& store);
std::vector<StoredRecord> load_records(StateStore& store);

}  // namespace syncline
