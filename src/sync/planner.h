#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/options.h"
#include "connector/schema.h"
#include "sync/names.h"
#include "sync/table_plan.h"

namespace syncline {

// Decides where each source table lands, and under which names. It changes nothing.
class Planner {
 public:
  Planner(Schema& schema, std::vector<Table> target_tables, std::vector<StoredRecord> records, Identity source);

  // Gives a table its name in the target. Call it first for all tables, in the order of their names, so that
  // substitutes are the same each time and no index takes a table's name.
  TableName place(const TableName& source);

  // Throws if this table cannot be fed, and then may still be called for others.
  TablePlan plan(const Table& source, const TableOptions& options);

  // The source's tables that the target has a record of.
  [[nodiscard]] std::vector<TableName> fed_before() const;

 private:
  Namespace& names_in(const std::string& schema);
  [[nodiscard]] TableName key_of(const TableName& name) const;
  void name_columns(TablePlan& plan) const;
  void plan_indexes(TablePlan& plan);

  Schema& schema_;
  SchemaTraits traits_;
  Identity source_;
  std::map<TableName, Table> target_tables_;   // by key_of
  std::map<TableName, StoredRecord> records_;  // by key_of their target tables
  std::map<TableName, TableName> placed_;      // by source table
  std::map<std::string, Namespace> namespaces_;
};

}  // namespace syncline
