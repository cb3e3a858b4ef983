#include "drivers/sqlite/schema.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "base/error.h"
#include "base/strings.h"
#include "drivers/sql/clauses.h"
#include "drivers/sql/definitions.h"

namespace syncline::sqlite {
namespace {

// A declared type is free text. Most are a word with numbers, which can stand without quotes.
bool is_plain(std::string_view declared) {
  const std::string_view word = declared.substr(0, declared.find('('));
  const std::string_view numbers = declared.substr(word.size());
  return std::ranges::all_of(word, [](unsigned char c) { return std::isalpha(c) != 0; }) &&
         sqlite3_keyword_check(word.data(), static_cast<int>(word.size())) == 0 &&
         (numbers.empty() ||
          (!word.empty() && numbers.size() > 2 && std::isdigit(numbers[1]) != 0 &&
           numbers.find_first_not_of("0123456789, ", 1) == numbers.size() - 1 && numbers.ends_with(')')));
}

// The shadow turns away what the table's unique indexes would, under names of its own.
std::vector<Index> stand_ins(const Table& table, const TableName& shadow) {
  std::vector<Index> indexes;
  for (const Index& index : table.indexes) {
    if (index.unique && !index.primary)
      indexes.push_back({fmt::format("{}_{}", shadow.name, indexes.size()), index.columns, true});
  }
  return indexes;
}

}  // namespace

std::optional<std::string> SqliteSchema::name_key(NameUse use, std::string_view name) const {
  std::string key = lowercase(name);
  // The rowid must keep one of its names.
  if (use == NameUse::Column ? key == "_rowid_" : key.starts_with("sqlite_")) return std::nullopt;
  return key;
}

Table SqliteSchema::design(Table wanted) {
  const Index* key = wanted.natural_key();
  for (Column& column : wanted.columns) {
    const Column from = column;
    if (column.type.engine != kEngine) {
      column.type = describe_type(native_type_for(column.type));
      column.type.loose = column.type.kind != Kind::Integer;
    }
    const char* now = from.type.kind == Kind::TimestampTz ? "CURRENT_TIMESTAMP || '+00:00'" : "CURRENT_TIMESTAMP";
    column.fallback =
        sql::carry_default(connection_, from, column.type, column.type.kind == Kind::Date ? "CURRENT_DATE" : now);
    if (column.counts() && (key == nullptr || key->columns != std::vector{column.name})) column.fallback = {};
    column.self_updating = false;
  }
  return wanted;
}

std::string SqliteSchema::column_sql(const Column& column) const {
  const Type& type = column.type;
  std::string sql = connection_.quote(column.name);
  if (!type.native.empty()) sql += " " + (is_plain(type.native) ? type.native : connection_.quote(type.native));
  if (!type.collation.empty()) sql += " COLLATE " + type.collation;
  if (!column.nullable) sql += " NOT NULL";
  const std::string& value = column.fallback.native;
  // Without parentheses, a default in double quotes is a string.
  return value.empty()
             ? sql
             : fmt::format(fmt::runtime(value.starts_with('"') ? "{} DEFAULT {}" : "{} DEFAULT ({})"), sql, value);
}

std::string SqliteSchema::create_sql(const Table& table, const TableName& name) const {
  std::string parts = sql::joined(table.columns, ", ", [&](const Column& column) { return column_sql(column); });
  bool more_than_rowid = false;
  if (const Index* key = table.natural_key()) {
    // A lone INTEGER key becomes the rowid, which takes only integers.
    const Column& first = *table.column(key->columns[0]);
    const bool lone = key->columns.size() == 1 && first.type.base == "integer";
    more_than_rowid = lone && first.type.loose;
    parts += fmt::format(", PRIMARY KEY ({}{})", connection_.quote_all(key->columns),
                         lone && first.next_count > 0 ? " AUTOINCREMENT" : "");
  }
  for (const ForeignKey& key : table.foreign_keys) parts += ", " + sql::foreign_key_sql(connection_, key);
  return fmt::format("CREATE TABLE {} ({}){}", connection_.quote_table(name), parts,
                     more_than_rowid ? " WITHOUT ROWID" : "");
}

// The procedure of https://www.sqlite.org/lang_altertable.html. The legacy rename leaves alone the views and keys that
// name the table.
std::vector<std::string> SqliteSchema::swap_in(const Table& table, const TableName& shadow) {
  const std::string name = connection_.quote_table(table.name);
  std::vector<std::string> statements = {
      "DROP TABLE " + name,
      fmt::format("PRAGMA legacy_alter_table = ON; ALTER TABLE {} RENAME TO {}; PRAGMA legacy_alter_table = OFF",
                  connection_.quote_table(shadow), name)};
  for (const Index& index : stand_ins(table, shadow))
    statements.push_back("DROP INDEX " + connection_.quote(index.name));
  for (sql::TextRow& row :
       connection_.query("SELECT sql FROM sqlite_schema WHERE type IN ('index', 'trigger') AND sql IS NOT NULL"
                         " AND tbl_name = " +
                         connection_.text_literal(table.name.name) + " COLLATE NOCASE")) {
    statements.push_back(std::move(row[0]));
  }
  return statements;
}

std::vector<std::string> SqliteSchema::statements(const Table& table, const SchemaChange& change) {
  using Action = SchemaChange::Action;
  switch (change.action) {
    case Action::PrepareTypes:
    case Action::LockForSwap: return {};
    case Action::CreateTable: return {create_sql(table, table.name)};
    case Action::CreateShadow: {
      // Syncline makes neither, and the catalogue does not describe them.
      if (std::ranges::any_of(table.columns, &Column::generated) ||
          !connection_
               .query("SELECT 1 FROM sqlite_schema WHERE (sql LIKE '% CHECK(%' OR sql LIKE '% CHECK (%') AND name = " +
                      connection_.text_literal(table.name.name))
               .empty()) {
        throw Error(ErrorKind::Failed, "the table must be rebuilt, which would lose a check or a generated column",
                    "Drop that column in the target, run the command again, and add it again.");
      }
      std::vector<std::string> statements = {create_sql(table, change.shadow)};
      for (const Index& index : stand_ins(table, change.shadow)) {
        statements.push_back(
            sql::common_statement(connection_, {.name = change.shadow}, {.action = Action::AddIndex, .index = index}));
      }
      return statements;
    }
    case Action::SwapShadow: return swap_in(table, change.shadow);
    case Action::AddColumn:
      return {
          fmt::format("ALTER TABLE {} ADD COLUMN {}", connection_.quote_table(table.name), column_sql(change.column))};
    case Action::AdvanceCounter:
      if (change.column.next_count <= change.before.next_count ||
          connection_.query("PRAGMA table_info(sqlite_sequence)").empty())
        return {};
      return {
          fmt::format("INSERT INTO sqlite_sequence SELECT {0}, 0 WHERE {0} NOT IN (SELECT name FROM sqlite_sequence);"
                      "UPDATE sqlite_sequence SET seq = max(seq, {1}) WHERE name = {0}",
                      connection_.text_literal(table.name.name), change.column.next_count - 1)};
    default: return {sql::common_statement(connection_, table, change)};
  }
}

}  // namespace syncline::sqlite
