#include "drivers/sqlite/catalog.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "drivers/sql/definitions.h"
#include "drivers/sqlite/types.h"

namespace syncline::sqlite {
namespace {

bool is_built_in(std::string_view collation) {
  const std::string name = lowercase(collation);
  return name == "binary" || name == "nocase" || name == "rtrim";
}

std::string collation_of(Connection& connection, const Table& table, const std::string& column) {
  const char* collation = nullptr;
  sqlite3_table_column_metadata(connection.handle(), "main", table.name.name.c_str(), column.c_str(), nullptr,
                                &collation, nullptr, nullptr, nullptr);
  return collation != nullptr && is_built_in(collation) && lowercase(collation) != "binary" ? collation : "";
}

// Gives the columns of the primary key.
std::vector<std::string> read_columns(Connection& connection, Table& table, bool strict) {
  std::map<int, std::string> key;
  for (const sql::TextRow& row : connection.query("PRAGMA table_xinfo(" + connection.quote(table.name.name) + ")")) {
    if (row[6] == "1") continue;  // a virtual table's parameter
    // Outside a strict table, ANY would turn text into numbers.
    Column column{.name = row[1],
                  .type = describe_type(strict && lowercase(row[2]) == "any" ? "" : row[2]),
                  .nullable = row[3] == "0",
                  .fallback = sql::parse_default(row[4]),
                  .generated = row[6] != "0"};
    column.type.collation = collation_of(connection, table, column.name);
    if (row[5] != "0") key[std::stoi(row[5])] = column.name;
    table.columns.push_back(std::move(column));
  }
  std::vector<std::string> names;
  names.reserve(key.size());
  for (auto& [position, name] : key) names.push_back(std::move(name));
  return names;
}

void read_indexes(Connection& connection, Table& table, Relation& relation) {
  std::map<std::string, std::vector<std::string>> collations;
  for (const sql::TextRow& row : connection.query("PRAGMA index_list(" + connection.quote(table.name.name) + ")")) {
    Index index{.name = row[1], .unique = row[2] == "1", .primary = row[3] == "pk"};
    bool plain = row[4] == "0";
    for (const sql::TextRow& part : connection.query("PRAGMA index_xinfo(" + connection.quote(index.name) + ")")) {
      if (part[5] == "0") continue;
      plain = plain && part[1][0] != '-';
      index.columns.push_back(part[2]);
      collations[index.name].push_back(part[4]);
    }
    if (plain) table.indexes.push_back(std::move(index));
  }
  const Index* key = table.natural_key();
  if (key != nullptr && std::ranges::all_of(collations[key->name], is_built_in)) {
    relation.key_collations = collations[key->name];
  }
}

void read_foreign_keys(Connection& connection, Table& table) {
  for (const sql::TextRow& row :
       connection.query("PRAGMA foreign_key_list(" + connection.quote(table.name.name) + ")")) {
    if (row[1] == "0") table.foreign_keys.push_back({.parent = {"", row[2]}, .on_delete = row[6], .on_update = row[5]});
    table.foreign_keys.back().columns.push_back(row[3]);
    if (!row[4].empty()) table.foreign_keys.back().parent_columns.push_back(row[4]);
  }
}

// A key may spell its parent in another case, leave out the parent's columns, or name what does not exist.
bool resolve(ForeignKey& key, const std::vector<Table>& tables) {
  const auto parent =
      std::ranges::find(tables, lowercase(key.parent.name), [](const Table& t) { return lowercase(t.name.name); });
  if (parent == tables.end()) return false;
  key.parent = parent->name;
  if (key.parent_columns.empty() && parent->natural_key() != nullptr)
    key.parent_columns = parent->natural_key()->columns;
  for (std::string& name : key.parent_columns) {
    const auto column =
        std::ranges::find(parent->columns, lowercase(name), [](const Column& c) { return lowercase(c.name); });
    if (column == parent->columns.end()) return false;
    name = column->name;
  }
  return key.parent_columns.size() == key.columns.size();
}

void describe(Connection& connection, Table& table, Relation& relation, bool has_rowid, bool strict) {
  const std::vector<std::string> key = read_columns(connection, table, strict);
  if (!table.writable) return;
  read_indexes(connection, table, relation);
  read_foreign_keys(connection, table);
  if (key.size() == 1 && std::ranges::none_of(table.indexes, &Index::primary)) {
    // A key without an index is the rowid, which is always an integer.
    Column& column = *std::ranges::find(table.columns, key[0], &Column::name);
    column.nullable = column.type.loose = false;
    column.fallback = {.form = Default::Form::Counter};
    if (!connection.query("SELECT 1 FROM pragma_table_info('sqlite_sequence')").empty()) {
      for (const sql::TextRow& row : connection.query("SELECT seq + 1 FROM sqlite_sequence WHERE name = " +
                                                      connection.text_literal(table.name.name))) {
        column.next_count = parse_number<std::int64_t>(row[0]).value_or(0);
      }
    }
    table.indexes.push_back({.columns = key, .unique = true, .primary = true});
    relation.key_collations = {"BINARY"};
  }
  if (has_rowid) relation.rowid = rowid_name(table);
  if (relation.rowid.empty()) return;
  // Rowids may be far apart, but a row takes some bytes of the file.
  table.estimated_rows =
      std::stoull(connection.query(fmt::format("SELECT CAST(coalesce(min((SELECT max({0}) FROM {1}) * 1.0 - (SELECT "
                                               "min({0}) FROM {1}) + 1, page_count * page_size / 8), 0)"
                                               " AS INTEGER) FROM pragma_page_count, pragma_page_size",
                                               relation.rowid, connection.quote(table.name.name)))[0][0]);
}

}  // namespace

std::string rowid_name(const Table& table) {
  for (const char* name : {"rowid", "_rowid_", "oid"}) {
    if (std::ranges::none_of(table.columns, [&](const Column& c) { return lowercase(c.name) == name; })) return name;
  }
  return "";
}

Catalog read_catalog(Connection& connection) {
  Catalog catalog;
  for (const sql::TextRow& row : connection.query("PRAGMA main.table_list")) {
    if (lowercase(row[1]).starts_with("sqlite_")) continue;
    Table table{.name = {"", row[1]},
                .base = row[2] == "table",
                .writable = row[2] == "table" || row[2] == "shadow",
                .elsewhere = row[2] == "virtual"};
    Relation& relation = catalog.relations[row[1]];
    try {
      describe(connection, table, relation, row[4] == "0", row[5] == "1");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Failed) throw;
      relation.problem = error.what();
    }
    catalog.tables.push_back(std::move(table));
  }
  for (Table& table : catalog.tables) {
    for (ForeignKey& key : std::exchange(table.foreign_keys, {})) {
      if (resolve(key, catalog.tables)) table.foreign_keys.push_back(std::move(key));
    }
  }
  return catalog;
}

std::vector<std::string> read_other_objects(Connection& connection) {
  std::vector<std::string> objects;
  for (sql::TextRow& row : connection.query(
           "SELECT type || ' ' || name || iif(type = 'view', '', ' on ' || tbl_name) FROM sqlite_schema s"
           " WHERE type IN ('view', 'trigger') OR type = 'index' AND (EXISTS (SELECT 1 FROM "
           "pragma_index_list(s.tbl_name) i"
           "  WHERE i.name = s.name AND partial) OR EXISTS (SELECT 1 FROM pragma_index_info(s.name) WHERE cid < 0))"
           " UNION ALL SELECT 'virtual table ' || name FROM pragma_table_list WHERE type = 'virtual'"
           " UNION ALL SELECT 'the checks on ' || name FROM sqlite_schema WHERE type = 'table'"
           "  AND (sql LIKE '%CHECK(%' OR sql LIKE '%CHECK (%') ORDER BY 1")) {
    objects.push_back(std::move(row[0]));
  }
  return objects;
}

}  // namespace syncline::sqlite
