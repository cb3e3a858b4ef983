#pragma once

#include <map>

#include "drivers/mysql/connection.h"
#include "drivers/sql/installer.h"

namespace syncline::mysql {

// A trigger's body is one statement, so that any client can run it without a change of delimiter.
class MysqlInstaller final : public sql::SqlInstaller {
 public:
  explicit MysqlInstaller(Connection& connection) : SqlInstaller(connection), connection_(connection) {}

  void use(const std::vector<Table>& tables);
  [[nodiscard]] bool has_history() const { return tables_.contains("_syncline_capture"); }

  std::vector<std::string> history_statements() override;
  std::vector<std::string> grants(const Watch& watch) override;
  bool has_other_triggers() override;
  void run(const std::vector<std::string>& statements) override;

 private:
  std::vector<Trigger> triggers_for(const Watch& watch, Installation& installation) override;
  std::vector<Present> list_triggers() override;
  [[nodiscard]] std::string drop_trigger(const std::string& name) const override;
  [[nodiscard]] std::string add_stamp(const Table& table) const override;
  std::vector<std::string> history_tables() override;

  [[nodiscard]] Trigger trigger(const std::string& table, std::string_view event, const std::string& body) const;
  static std::string record(const Watch& watch, const std::string& operation, const std::string& key,
                            const std::string& old_key);
  void add_cascades(const Watch& watch, std::vector<Trigger>& triggers) const;
  void examine_storage(const Table& table, Installation& installation);

  Connection& connection_;
  std::map<std::string, Table> tables_;
  std::optional<sql::TextRows> storage_;  // the names and numbers of InnoDB's tables, if this user may see them
};

}  // namespace syncline::mysql
