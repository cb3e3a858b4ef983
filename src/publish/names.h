#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/table.h"

namespace syncline {

// The names that tables of the publisher have had, oldest first, by the present one.
using FormerNames = std::map<TableName, std::vector<TableName>>;

// Finds tables by the patterns of settings. A table answers to each name that it has had, so a rename sheds none.
struct Names {
  std::string default_schema;
  FormerNames former;

  // The present one last.
  [[nodiscard]] std::vector<TableName> all_of(const TableName& table) const;
  [[nodiscard]] bool match(const std::string& pattern, const TableName& table) const;
  // `entry` is TABLE.COLUMN.
  [[nodiscard]] bool match(const std::string& entry, const TableName& table, const std::string& column) const;
};

// Doing it again changes nothing.
void note_rename(FormerNames& former, const TableName& from, const TableName& to);

}  // namespace syncline
