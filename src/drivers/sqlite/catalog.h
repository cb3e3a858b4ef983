#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/table.h"
#include "drivers/sqlite/connection.h"

namespace syncline::sqlite {

// What the driver knows of a table beyond its Table.
struct Relation {
  std::string rowid;    // a name for it that no column hides; empty if there is none
  std::string problem;  // why it cannot be read, as for a virtual table whose module is missing
  // The collations by which the natural key's index is sorted. Empty if SQLite does not have one of them built in.
  std::vector<std::string> key_collations;
};

struct Catalog {
  std::vector<Table> tables;
  std::map<std::string, Relation> relations;
};

Catalog read_catalog(Connection& connection);

// See Source::other_objects.
std::vector<std::string> read_other_objects(Connection& connection);

// The first of rowid's three names that is not a column's.
std::string rowid_name(const Table& table);

}  // namespace syncline::sqlite
