#pragma once

#include <string>
#include <vector>

#include "config/options.h"
#include "state/table_record.h"

namespace syncline {

// Whether a --table or --exclude pattern takes in this table.
bool matches(const std::string& pattern, const TableName& table, const std::string& default_schema);

// Which of the source's tables a run works on.
class Selection {
 public:
  // If the options choose no tables, earlier runs' --exclude still holds; and with `as_before`, also their --table.
  Selection(const SyncOptions& options, std::string default_schema, std::vector<const TableRecord*> records,
            bool as_before);

  // By name. Views and the like come only when named in full, or when fed before.
  // Throws ErrorKind::Usage for a name that the source lacks.
  [[nodiscard]] std::vector<Table> choose(std::vector<Table> tables) const;
  [[nodiscard]] bool chooses(const Table& table) const { return within_reach(table) && takes(table.name); }
  // For a base table.
  [[nodiscard]] bool takes(const TableName& table) const;
  // About tables that a user would expect in the run, and that are not.
  [[nodiscard]] std::vector<std::string> remarks(const std::vector<Table>& tables) const;
  void remember(TableRecord& record) const;

 private:
  [[nodiscard]] bool was_fed(const TableName& table) const;
  [[nodiscard]] bool within_reach(const Table& table) const;

  const SyncOptions& options_;
  std::string default_schema_;
  std::vector<const TableRecord*> records_;
  bool chooses_;
  std::vector<std::string> tables_;
  std::vector<std::string> excludes_;
  std::vector<std::string> earlier_excludes_;
};

}  // namespace syncline
