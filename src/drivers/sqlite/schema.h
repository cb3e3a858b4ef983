#pragma once

#include "connector/schema.h"
#include "drivers/sqlite/connection.h"
#include "drivers/sqlite/types.h"

namespace syncline::sqlite {

class SqliteSchema final : public Schema {
 public:
  explicit SqliteSchema(Connection& connection) : connection_(connection) {}

  [[nodiscard]] SchemaTraits traits() const override {
    return {
        .engine = std::string(kEngine), .stored_in_key_order = true, .picks_buckets = false, .alters_tables = false};
  }
  [[nodiscard]] std::optional<std::string> name_key(NameUse use, std::string_view name) const override;
  std::string interleaving_caution(int /*step*/, int offset) override {
    return "SQLite generates a key above the highest that it holds, so generated keys will clash and be parked. Let "
           "the "
           "application use UUIDs, or keys with its site number " +
           std::to_string(offset) + " in them.";
  }
  Type named_type(const std::string& text) override { return describe_type(text); }
  Table design(Table wanted) override;
  std::vector<std::string> statements(const Table& table, const SchemaChange& change) override;
  void apply(const std::string& statement) override { connection_.execute(statement); }

 private:
  [[nodiscard]] std::string column_sql(const Column& column) const;
  [[nodiscard]] std::string create_sql(const Table& table, const TableName& name) const;
  std::vector<std::string> swap_in(const Table& table, const TableName& shadow);

  Connection& connection_;
};

}  // namespace syncline::sqlite
