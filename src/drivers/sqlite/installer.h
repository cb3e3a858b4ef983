#pragma once

#include <functional>

#include "drivers/sql/installer.h"
#include "drivers/sqlite/connection.h"

namespace syncline::sqlite {

inline constexpr auto kMilliseconds = "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)";

// Runs statements in one transaction, on a connection that may write.
using Write = std::function<void(const std::string&)>;

class SqliteInstaller final : public sql::SqlInstaller {
 public:
  SqliteInstaller(Connection& connection, Write write)
      : SqlInstaller(connection), connection_(connection), write_(std::move(write)) {}

  std::vector<std::string> history_statements() override;
  std::vector<std::string> grants(const Watch& /*watch*/) override { return {}; }
  bool has_other_triggers() override;
  void run(const std::vector<std::string>& statements) override;
  std::vector<std::string> history_tables() override;

 private:
  std::vector<Trigger> triggers_for(const Watch& watch, Installation& installation) override;
  std::vector<Present> list_triggers() override;
  [[nodiscard]] std::string drop_trigger(const std::string& name) const override;
  [[nodiscard]] std::string add_stamp(const Table& table) const override;

  [[nodiscard]] Trigger trigger(const Watch& watch, std::string_view event, const std::string& condition,
                                const std::string& body) const;
  [[nodiscard]] std::string record(const Watch& watch, char operation, std::string_view row) const;
  std::vector<Trigger> stamp_triggers(const Watch& watch, Installation& installation);

  Connection& connection_;
  Write write_;
};

}  // namespace syncline::sqlite
