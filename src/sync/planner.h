#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/options.h"
#include "connector/source.h"
#include "connector/target.h"
#include "sync/columns.h"
#include "sync/names.h"
#include "sync/table_plan.h"

namespace syncline {

// Decides where each source table lands, and under which definition. It changes nothing.
class Planner {
 public:
  // What it needs of a source.
  struct Origin {
    Identity identity;
    std::function<void(const Table&, const std::string& filter)> check_access;
    FindRenames find_renames;
  };

  // Reads the target. Make it before the source's snapshot is taken, so that no run can put older rows over newer ones.
  Planner(Origin origin, Target& target, const SyncOptions& options);

  // Of the tables that this source feeds.
  [[nodiscard]] const std::vector<const TableRecord*>& records() const { return own_records_; }
  [[nodiscard]] std::vector<Table> target_tables() const;

  // Gives a table its name in the target. Call it first for all tables, in the order of their names, so that
  // substitutes are the same each time and no index takes a table's name.
  TableName place(const TableName& source);

  // Both throw if this table cannot be fed, and then may still be called for others.
  TablePlan plan(const Table& source);

  // Each gives null if there is none. The second needs no `place`.
  [[nodiscard]] const TableRecord* record_of(const TableName& source) const;
  [[nodiscard]] const Table* existing(const TableName& source) const;
  [[nodiscard]] Settings settings_of(const TableName& source) const;

 private:
  Namespace& names_in(const std::string& schema);
  [[nodiscard]] TableName key_of(const TableName& name) const;
  [[nodiscard]] TableName wanted_place(const TableName& source, const Settings& settings) const;
  void recall(TablePlan& plan, const TableName& name);

  Origin origin_;
  Target& target_;
  const SyncOptions& options_;
  Schema& schema_;
  SchemaTraits traits_;
  Identity identity_;
  std::map<TableName, Table> target_tables_;   // by key_of
  std::map<TableName, StoredRecord> records_;  // by key_of their target tables
  std::vector<const TableRecord*> own_records_;
  std::map<TableName, TableName> placed_;  // by source table
  std::map<std::string, Namespace> namespaces_;
};

}  // namespace syncline
