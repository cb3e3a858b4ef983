#pragma once

#include <set>
#include <string>

#include "data/table.h"
#include "drivers/mysql/connection.h"

namespace syncline::mysql {

// The bytes that each long column of an index may take, if the short ones take what they need.
std::int64_t share_of_key(const Table& table, const Index& index);

// Chooses types within InnoDB's limits on keys and rows.
class Designer {
 public:
  explicit Designer(Connection& connection) : connection_(connection) {}

  [[nodiscard]] Type named_type(const std::string& text) const;
  Table design(Table wanted);

 private:
  [[nodiscard]] Type own_type(const std::string& native) const;
  bool has_collation(const std::string& name);
  void fit_key(Table& table) const;
  void fit_row(Table& table) const;

  Connection& connection_;
  std::set<std::string> collations_;  // read when first needed
};

}  // namespace syncline::mysql
