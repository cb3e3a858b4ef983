#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "connector/target.h"
#include "drivers/mysql/connection.h"

namespace syncline::mysql {

class Writer {
 public:
  explicit Writer(Connection& connection) : connection_(connection) {}

  // Gives the number of rows that the operation matched.
  std::uint64_t change_rows(const Destination& destination, Operation operation, Rows rows);

 private:
  // `time`, if not empty, is the expression for kSyncedAt.
  std::uint64_t insert(const std::string& table, const std::vector<Column>& columns, Rows rows,
                       const std::string& time);
  std::uint64_t load(const std::string& table, const std::vector<Column>& columns, Rows rows, const std::string& time);
  // False if the user may not create temporary tables.
  bool make_stage(const std::vector<Column>& columns);
  std::uint64_t erase_copies(const Destination& destination, Rows locators);

  Connection& connection_;
  bool may_stage_ = true;
};

}  // namespace syncline::mysql
