#pragma once

#include <string>

#include "connector/schema.h"
#include "drivers/mysql/connection.h"
#include "drivers/mysql/design.h"

namespace syncline::mysql {

std::string column_sql(const Connection& connection, const Column& column);

class MysqlSchema final : public Schema {
 public:
  explicit MysqlSchema(Connection& connection) : connection_(connection), designer_(connection) {}

  [[nodiscard]] SchemaTraits traits() const override {
    return {.engine = connection_.facts().engine,
            .transactional = false,
            .stored_in_key_order = true,
            .index_names_per_table = true};
  }
  [[nodiscard]] std::optional<std::string> name_key(NameUse use, std::string_view name) const override;
  std::string interleaving_caution(int step, int offset) override;
  Type named_type(const std::string& text) override { return designer_.named_type(text); }
  Table design(Table wanted) override { return designer_.design(std::move(wanted)); }
  std::vector<std::string> statements(const Table& table, const SchemaChange& change) override;
  void apply(const std::string& statement) override { connection_.execute(statement); }

 private:
  [[nodiscard]] std::string index_columns(const Table& table, const Index& index) const;
  // What follows ALTER TABLE and the name; empty if the change is no such thing.
  [[nodiscard]] std::string alteration(const Table& table, const SchemaChange& change) const;
  std::vector<std::string> create_shadow(const Table& table, const SchemaChange& change);

  Connection& connection_;
  Designer designer_;
};

}  // namespace syncline::mysql
