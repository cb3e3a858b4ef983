#pragma once

#include <optional>
#include <set>
#include <string>

#include "connector/schema.h"
#include "drivers/postgres/connection.h"

namespace syncline::postgres {

class PostgresSchema final : public Schema {
 public:
  explicit PostgresSchema(Connection& connection) : connection_(connection) {}

  [[nodiscard]] SchemaTraits traits() const override { return {.default_schema = connection_.facts().default_schema}; }
  [[nodiscard]] std::optional<std::string> name_key(NameUse use, std::string_view name) const override;
  Table design(Table wanted) override;
  std::vector<std::string> statements(const Table& table, const SchemaChange& change) override;
  void apply(const std::string& statement) override;

 private:
  bool has(std::string_view what, const std::string& name);
  bool can_have(const Type& type);
  [[nodiscard]] std::string type_sql(const Type& type) const;
  [[nodiscard]] std::string column_sql(const Column& column) const;
  [[nodiscard]] std::string unless_present(const std::string& condition, const std::string& statement) const;
  void add_schema(const std::string& schema, std::vector<std::string>& statements);
  void add_types(const Type& type, std::vector<std::string>& statements);

  Connection& connection_;
  std::set<std::string> inventory_;  // such as "schema sales" and "collation C"; read when first needed
};

}  // namespace syncline::postgres
