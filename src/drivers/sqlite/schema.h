#pragma once

#include "connector/schema.h"
#include "drivers/sqlite/connection.h"

namespace syncline::sqlite {

class SqliteSchema final : public Schema {
 public:
  explicit SqliteSchema(Connection& connection) : connection_(connection) {}

  [[nodiscard]] SchemaTraits traits() const override { return {.stored_in_key_order = true}; }
  [[nodiscard]] std::optional<std::string> name_key(NameUse use, std::string_view name) const override;
  Table design(Table wanted) override;
  std::vector<std::string> statements(const Table& table, const SchemaChange& change) override;
  void apply(const std::string& statement) override { connection_.execute(statement); }

 private:
  [[nodiscard]] std::string column_sql(const Column& column) const;

  Connection& connection_;
};

}  // namespace syncline::sqlite
