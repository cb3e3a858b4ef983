#pragma once

#include <set>
#include <string>
#include <vector>

#include "data/table.h"
#include "drivers/postgres/connection.h"

namespace syncline::postgres {

// Chooses types by what the database has or can get, and makes those that it lacks.
class Designer {
 public:
  explicit Designer(Connection& connection) : connection_(connection) {}

  Type named_type(const std::string& text);
  Table design(Table wanted);
  // For the table's schema, and the types of its columns.
  std::vector<std::string> preparations(const Table& table);

 private:
  bool has(std::string_view what, const std::string& name);
  bool can_have(const Type& type);
  [[nodiscard]] std::string unless_present(const std::string& look_up, const std::string& name,
                                           const std::string& statement) const;
  void add_schema(const std::string& schema, std::vector<std::string>& statements);
  void add_type(const TypeDefinition& definition, std::vector<std::string>& statements);

  Connection& connection_;
  std::set<std::string> inventory_;  // such as "schema sales" and "collation C"; read when first needed
};

}  // namespace syncline::postgres
