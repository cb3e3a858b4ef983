#include "drivers/sqlite/installer.h"

#include <fmt/format.h>

#include <regex>

#include "drivers/sql/clauses.h"
#include "drivers/sql/feed.h"

namespace syncline::sqlite {

// A key is a row for each of its cells, which keeps any value as it is. AUTOINCREMENT would add a table of SQLite's
// own, which can never be dropped.
std::vector<std::string> SqliteInstaller::history_statements() {
  if (history_tables().size() == 3) return {};
  std::vector<std::string> statements = {
      "CREATE TABLE IF NOT EXISTS _syncline_changes (tag INTEGER NOT NULL, serial INTEGER NOT NULL, part INTEGER NOT "
      "NULL, changed_at INTEGER NOT NULL, operation TEXT NOT NULL, cell, origin INTEGER, PRIMARY KEY (tag, serial, "
      "part)) WITHOUT "
      "ROWID"};
  std::ranges::move(sql::registry_statements(connection_, " WITHOUT ROWID"), std::back_inserter(statements));
  return statements;
}

bool SqliteInstaller::has_other_triggers() {
  return !connection_.query("SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND name NOT GLOB '_syncline_*'")
              .empty();
}

std::vector<std::string> SqliteInstaller::history_tables() {
  std::vector<std::string> names;
  for (const sql::TextRow& row : connection_.query("SELECT substr(name, 11) FROM sqlite_schema WHERE name IN "
                                                   "('_syncline_capture', '_syncline_changes', '_syncline_readers') "
                                                   "ORDER BY 1"))
    names.push_back(row[0]);
  return names;
}

sql::SqlInstaller::Trigger SqliteInstaller::trigger(const Watch& watch, std::string_view event,
                                                    const std::string& condition, const std::string& body) const {
  return {
      watch.table->name,
      {fmt::format("CREATE TRIGGER {} AFTER {} ON {}{}{} BEGIN {} END", kName, event,
                   connection_.quote_table(watch.table->name), condition.empty() ? "" : " WHEN ", condition, body)}};
}

// No statement can meet a conflict, so the application's own conflict clause changes nothing.
std::string SqliteInstaller::record(const Watch& watch, char operation, std::string_view row) const {
  return "UPDATE _syncline_capture SET serial = serial + 1;" + sql::joined(watch.key, "", [&](const Column& column) {
           return fmt::format(
               " INSERT INTO _syncline_changes SELECT {}, serial, {}, {}, '{}', {}.{}, origin FROM _syncline_capture;",
               watch.tag(), &column - watch.key.data(), kMilliseconds, operation, row, connection_.quote(column.name));
         });
}

// A trigger cannot change the row that is being written, so it updates that row afterwards.
std::vector<sql::SqlInstaller::Trigger> SqliteInstaller::stamp_triggers(const Watch& watch,
                                                                        Installation& installation) {
  static const std::regex any_update(R"(\bupdate\s+on\b)", std::regex::icase);
  for (const sql::TextRow& row : connection_.query(fmt::format(
           "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = {} COLLATE NOCASE AND name NOT "
           "GLOB '_syncline_*'",
           connection_.text_literal(watch.table->name.name)))) {
    if (std::regex_search(row[1], any_update)) installation.obstacle = "each stamp would fire its trigger " + row[0];
  }
  installation.cautions.emplace_back(
      "SELECT * gains a last column, and an INSERT without a column list fails from now on");
  const auto body = [&](std::string_view row) {
    return fmt::format("UPDATE {0} SET {1} = max({2}, coalesce({4}.{1}, 0) + 1) WHERE {3};",
                       connection_.quote_table(watch.table->name), kStamp, kMilliseconds,
                       sql::joined(watch.key, " AND ",
                                   [this](const Column& column) {
                                     return fmt::format("{0} IS NEW.{0}", connection_.quote(column.name));
                                   }),
                       row);
  };
  // An application that saves all columns writes back a stamp that it read earlier.
  return {trigger(watch, "INSERT", "", body("NEW")),
          trigger(watch, "UPDATE", fmt::format("coalesce(NEW.{0}, 0) <= coalesce(OLD.{0}, 0)", kStamp), body("OLD"))};
}

std::vector<sql::SqlInstaller::Trigger> SqliteInstaller::triggers_for(const Watch& watch, Installation& installation) {
  if (!watch.table->base) {
    installation.obstacle = "it is a view or a virtual table";
    return {};
  }
  if (watch.stamps) return stamp_triggers(watch, installation);
  const std::string rekeyed = sql::joined(watch.key, " OR ", [this](const Column& column) {
    return fmt::format("NEW.{0} IS NOT OLD.{0} COLLATE BINARY OR typeof(NEW.{0}) <> typeof(OLD.{0})",
                       connection_.quote(column.name));
  });
  return {trigger(watch, "INSERT", "", record(watch, 'I', "NEW")),
          trigger(watch, "UPDATE", "", record(watch, 'U', "NEW")),
          trigger(watch, "UPDATE", rekeyed, record(watch, 'D', "OLD")),
          trigger(watch, "DELETE", "", record(watch, 'D', "OLD"))};
}

// They need no version of their own, since a table's layout changes with anything in the schema.
std::vector<sql::SqlInstaller::Present> SqliteInstaller::list_triggers() {
  std::vector<Present> triggers;
  for (const sql::TextRow& row :
       connection_.query("SELECT name, tbl_name FROM sqlite_schema WHERE type = 'trigger' AND name GLOB '_syncline_*'"))
    triggers.push_back({.name = row[0], .table = {"", row[1]}});
  return triggers;
}

std::string SqliteInstaller::drop_trigger(const std::string& name) const {
  return "DROP TRIGGER IF EXISTS " + connection_.quote(name);
}

std::string SqliteInstaller::add_stamp(const Table& table) const {
  return fmt::format("ALTER TABLE {} ADD COLUMN {} INTEGER", connection_.quote_table(table.name), kStamp);
}

void SqliteInstaller::run(const std::vector<std::string>& statements) {
  write_(fmt::to_string(fmt::join(statements, ";")));
}

}  // namespace syncline::sqlite
