#include "drivers/sqlite/schema.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "base/strings.h"
#include "drivers/sql/clauses.h"
#include "drivers/sqlite/types.h"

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

}  // namespace

std::optional<std::string> SqliteSchema::name_key(NameUse use, std::string_view name) const {
  std::string key = lowercase(name);
  // The rowid must keep one of its names.
  if (use == NameUse::Column ? key == "_rowid_" : key.starts_with("sqlite_")) return std::nullopt;
  return key;
}

Table SqliteSchema::design(Table wanted) {
  for (Column& column : wanted.columns) {
    if (column.type.engine == kEngine) continue;
    column.type = describe_type(native_type_for(column.type));
    column.type.loose = column.type.kind != Kind::Integer;
  }
  return wanted;
}

std::string SqliteSchema::column_sql(const Column& column) const {
  const Type& type = column.type;
  return fmt::format("{}{}{}{}{}", connection_.quote(column.name), type.native.empty() ? "" : " ",
                     is_plain(type.native) ? type.native : connection_.quote(type.native),
                     type.collation.empty() ? "" : " COLLATE " + type.collation, column.nullable ? "" : " NOT NULL");
}

std::vector<std::string> SqliteSchema::statements(const Table& table, const SchemaChange& change) {
  const std::string name = connection_.quote_table(table.name);
  switch (change.action) {
    case SchemaChange::Action::CreateTable: {
      std::string parts = sql::joined(table.columns, ", ", [&](const Column& column) { return column_sql(column); });
      const Index* key = table.natural_key();
      if (key == nullptr) return {fmt::format("CREATE TABLE {} ({})", name, parts)};
      // A lone INTEGER key becomes the rowid, which takes only integers.
      const Type& first = table.column(key->columns[0])->type;
      const bool more_than_rowid = key->columns.size() == 1 && first.base == "integer" && first.loose;
      return {fmt::format("CREATE TABLE {} ({}, PRIMARY KEY ({})){}", name, parts, connection_.quote_all(key->columns),
                          more_than_rowid ? " WITHOUT ROWID" : "")};
    }
    case SchemaChange::Action::AddColumn:
      return {fmt::format("ALTER TABLE {} ADD COLUMN {}", name, column_sql(change.column))};
    case SchemaChange::Action::WidenColumn: return {};  // no column has a limit
    case SchemaChange::Action::AddIndex: {
      const Index& index = change.index;
      return {fmt::format("CREATE {}INDEX {} ON {} ({})", index.primary ? "UNIQUE " : "", connection_.quote(index.name),
                          name, connection_.quote_all(index.columns))};
    }
  }
  return {};
}

}  // namespace syncline::sqlite
