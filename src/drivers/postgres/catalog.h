#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/table.h"
#include "drivers/postgres/connection.h"

namespace syncline::postgres {

// What the driver knows of a table beyond its Table.
struct Relation {
  std::string oid;
  char kind = 'r';        // pg_class.relkind
  bool reachable = true;  // its schema may be used
  bool readable = true;
  bool rows_hidden = false;  // by row security
  std::uint64_t pages = 0;
  // Changes whenever values can change without a new row version: with the files, the partitions, the columns and the
  // types behind them.
  std::string layout;
  bool probeable = true;  // and they can in no other way
  bool owned = false;
  bool has_foreign_parts = false;
  bool needs_row_triggers = false;  // it can be written without firing its own statement triggers
};

struct Catalog {
  std::vector<Table> tables;
  std::map<TableName, Relation> relations;
};

// Needs a transaction.
Catalog read_catalog(Connection& connection);

// See Source::definitions.
std::map<TableName, std::string> read_definitions(Connection& connection, const std::vector<TableName>& tables);
// See Source::other_objects.
std::vector<std::string> read_other_objects(Connection& connection);

}  // namespace syncline::postgres
