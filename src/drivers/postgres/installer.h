#pragma once

#include <map>

#include "drivers/postgres/catalog.h"
#include "drivers/postgres/connection.h"
#include "drivers/sql/installer.h"

namespace syncline::postgres {

// Each trigger has a function of its own name, in the default schema. Dropping that drops both.
class PostgresInstaller final : public sql::SqlInstaller {
 public:
  explicit PostgresInstaller(Connection& connection) : SqlInstaller(connection), connection_(connection) {}

  // The relations must live until the next call.
  void use(const std::map<TableName, Relation>& relations) {
    forget();
    relations_ = &relations;
  }
  [[nodiscard]] bool has_history() const { return relations_->contains({"", "_syncline_capture"}); }

  std::vector<std::string> history_statements() override;
  std::vector<std::string> grants(const Watch& watch) override;
  bool has_other_triggers() override;
  void run(const std::vector<std::string>& statements) override;

 private:
  std::vector<Trigger> triggers_for(const Watch& watch, Installation& installation) override;
  std::vector<Present> list_triggers() override;
  [[nodiscard]] std::string drop_trigger(const std::string& name) const override;
  [[nodiscard]] std::string add_stamp(const Table& table) const override;
  [[nodiscard]] std::string drop_stamp(const Table& table) const override;
  std::vector<std::string> history_tables() override;

  // `event` is all between the trigger's name and EXECUTE, with {} for the table.
  [[nodiscard]] Trigger trigger(const Watch& watch, std::string_view event, const std::string& body) const;
  [[nodiscard]] std::string record(const Watch& watch, char operation, bool by_row) const;

  Connection& connection_;
  const std::map<TableName, Relation>* relations_ = nullptr;
};

}  // namespace syncline::postgres
