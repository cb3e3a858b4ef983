#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connector/installer.h"
#include "drivers/sql/session.h"

namespace syncline::sql {

// The part of Installer that is the same on every engine. A trigger's name ends with a hash of its definition, so a
// table has what it needs exactly if the right names are on it.
class SqlInstaller : public Installer {
 public:
  explicit SqlInstaller(Session& session) : session_(session) {}

  // Call it at each Source::snapshot.
  void forget() { present_.reset(); }

  Installation examine(const Watch& watch) override;
  std::vector<TableName> tables_with(Tag tag) override;
  std::vector<std::string> trigger_removal(Tag tag) override;
  std::vector<std::string> stamp_removal(const Table& table) override;
  std::vector<std::string> history_removal() override;

 protected:
  struct Trigger {
    TableName table;
    std::vector<std::string> statements;  // with kName for its name
  };
  static constexpr std::string_view kName = "\1";

  struct Present {
    std::string name;
    TableName table;  // empty if only a part of it is left
    bool enabled = true;
    std::string version;
  };

  // Fills in the obstacle, the cautions, the blind spot, and what the version needs beyond that of each trigger.
  virtual std::vector<Trigger> triggers_for(const Watch& watch, Installation& installation) = 0;
  // Those whose names start with kOwnPrefix.
  virtual std::vector<Present> list_triggers() = 0;
  // Both must do no harm if they are repeated.
  [[nodiscard]] virtual std::string drop_trigger(const std::string& name) const = 0;
  [[nodiscard]] virtual std::string add_stamp(const Table& table) const = 0;
  [[nodiscard]] virtual std::string drop_stamp(const Table& table) const;
  // The history's tables that exist, without the prefix, and "capture" first.
  virtual std::vector<std::string> history_tables() = 0;

 private:
  template <class Test>
  std::vector<std::string> drop_if(const Test& test);
  const std::vector<Present>& present();

  Session& session_;
  std::optional<std::vector<Present>> present_;
};

}  // namespace syncline::sql
