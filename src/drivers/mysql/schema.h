#pragma once

#include <set>
#include <string>

#include "connector/schema.h"
#include "drivers/mysql/connection.h"

namespace syncline::mysql {

std::string column_sql(const Connection& connection, const Column& column);

class MysqlSchema final : public Schema {
 public:
  explicit MysqlSchema(Connection& connection) : connection_(connection) {}

  [[nodiscard]] SchemaTraits traits() const override {
    return {.transactional = false, .stored_in_key_order = true, .index_names_per_table = true};
  }
  [[nodiscard]] std::optional<std::string> name_key(NameUse use, std::string_view name) const override;
  Table design(Table wanted) override;
  std::vector<std::string> statements(const Table& table, const SchemaChange& change) override;
  void apply(const std::string& statement) override { connection_.execute(statement); }

 private:
  [[nodiscard]] Type own_type(const std::string& native) const;
  bool has_collation(const std::string& name);
  void fit_key(Table& table) const;
  void fit_row(Table& table) const;
  [[nodiscard]] std::string index_columns(const Table& table, const Index& index) const;

  Connection& connection_;
  std::set<std::string> collations_;  // read when first needed
};

}  // namespace syncline::mysql
