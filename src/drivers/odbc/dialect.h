#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/type.h"

namespace syncline::odbc {

// What ODBC leaves open, or a driver would bend, for one family of databases.
struct Dialect {
  // How the columns of some types are read.
  struct Rule {
    std::string_view names;  // in lower case, with | between them; a * at the end stands for any rest
    Kind kind = Kind::Text;
    std::string_view select = "{}";
  };

  std::string_view names;            // as in Rule, of which the database's or the driver's name contains one
  std::string_view options;          // of the connection string, unless the user gives others
  std::string_view session;          // statements, with ; between them
  std::string_view schema_query;     // gives the default schema
  std::string_view snapshots;        // the statement that gives each transaction one, if that holds up no writer
  std::string_view snapshots_query;  // gives a row if the database allows them; empty if all do
  std::string_view stale_query;  // gives a row if a table that was read is newer than the snapshot, and so looked empty
  std::string_view version_query;  // without snapshots: its result changes with each commit
  std::string_view refusal_query;  // gives the reason, if the database cannot be read exactly
  std::string_view system_schemas = "information_schema|INFORMATION_SCHEMA";
  std::string_view system_prefix;  // of tables
  // What the catalogue functions leave out. Each row starts with a schema and a table.
  std::string_view partitions_query;  // 1 for a partition, 0 for a table that consists of such
  std::string_view types_query;       // a column, and the type that its own rests on
  std::string_view indexes_query;     // an index, and how many of its columns identify every row
  std::string_view only;              // before a table's name, to leave out its heirs' rows
  std::string_view nth_row = "OFFSET {} ROWS FETCH NEXT 1 ROWS ONLY";
  bool trusts_sizes = true;
  bool trusts_positions = true;  // SQLGetData reads the row of an array that it is told to
  bool holds_results = false;    // a driver may keep a whole result in memory; the SQL has MySQL's variables
  bool has_utf8_bytes = false;   // text is read as such, and not as wide characters
  bool has_odd_dates = false;
  bool is_loose = false;  // any column may hold any value
  std::vector<Rule> rules;

  [[nodiscard]] const Rule* rule_for(const std::string& type_name) const;
};

const Dialect& dialect_of(std::string_view name);

}  // namespace syncline::odbc
