#pragma once

#include <optional>
#include <string>

#include "connector/schema.h"
#include "drivers/postgres/connection.h"
#include "drivers/postgres/design.h"
#include "drivers/postgres/types.h"

namespace syncline::postgres {

class PostgresSchema final : public Schema {
 public:
  explicit PostgresSchema(Connection& connection) : connection_(connection), designer_(connection) {}

  [[nodiscard]] SchemaTraits traits() const override {
    return {
        .engine = std::string(kEngine), .default_schema = connection_.facts().default_schema, .most_key_bytes = 2600};
  }
  [[nodiscard]] std::optional<std::string> name_key(NameUse use, std::string_view name) const override;
  Type named_type(const std::string& text) override { return designer_.named_type(text); }
  Table design(Table wanted) override { return designer_.design(std::move(wanted)); }
  std::vector<std::string> statements(const Table& table, const SchemaChange& change) override;
  void apply(const std::string& statement) override;

 private:
  [[nodiscard]] std::string type_sql(const Type& type) const;
  [[nodiscard]] std::string column_sql(const Column& column) const;
  [[nodiscard]] std::string create_sql(const Table& table, const TableName& name, bool with_keys) const;
  std::vector<std::string> interleave(const Table& table, const SchemaChange& change);
  std::vector<std::string> in_place(const Table& table, const SchemaChange& change);
  std::vector<std::string> change_column(const Table& table, const Column& before, const Column& column);
  [[nodiscard]] std::vector<std::string> rename_table(const TableName& from, const TableName& to) const;
  std::vector<std::string> swap_in(const Table& table, const SchemaChange& change);

  Connection& connection_;
  Designer designer_;
};

}  // namespace syncline::postgres
