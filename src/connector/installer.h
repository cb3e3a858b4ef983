#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "data/table.h"

namespace syncline {

constexpr std::string_view kStamp = "_syncline_stamp";

// Stands for a table and its key in the history, and in the names of its triggers. It has 48 bits.
using Tag = std::int64_t;

// A table whose changes are to be noticed.
struct Watch {
  const Table* table = nullptr;
  std::vector<Column> key;
  bool stamps = false;  // by kStamp, and not by the history

  [[nodiscard]] Tag tag() const;
};

struct Installation {
  std::string obstacle;                 // why the table cannot be watched; then the rest is empty
  std::vector<std::string> statements;  // what is missing
  std::vector<std::string> cautions;    // what those mean for the application
  // Differs whenever changes may have gone unrecorded since an earlier one, as when a trigger was off for a while.
  std::string version;
  std::string blind_spot;  // if the engine hides some changes even from `version`: which, and the remedy
};

// Optional: puts triggers into a Source, and takes them out. It only gives statements until `run` is called.
class Installer {
 public:
  virtual ~Installer() = default;

  // These look at the catalogue as it was at the last Source::snapshot.
  virtual Installation examine(const Watch& watch) = 0;
  // Whether any table has a trigger or rule that is not ours.
  virtual bool has_other_triggers() = 0;
  // The tables that this tag's triggers are on, under their present names.
  virtual std::vector<TableName> tables_with(Tag tag) = 0;
  // What the history's own tables lack.
  virtual std::vector<std::string> history_statements() = 0;
  // What this user needs if another runs the statements.
  virtual std::vector<std::string> grants(const Watch& watch) = 0;
  virtual std::vector<std::string> trigger_removal(Tag tag) = 0;
  // `table` still has its kStamp, if that is there.
  virtual std::vector<std::string> stamp_removal(const Table& table) = 0;
  // With every trigger that writes to it.
  virtual std::vector<std::string> history_removal() = 0;

  // Needs the snapshot released. It waits only a moment for a lock, since the application would queue behind it, and
  // then throws ErrorKind::Contended. The same statements may be run again.
  virtual void run(const std::vector<std::string>& statements) = 0;
};

}  // namespace syncline
