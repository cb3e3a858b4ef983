#include "drivers/mysql/catalog.h"

#include <mysql.h>

#include <map>

#include "base/strings.h"
#include "drivers/mysql/types.h"

namespace syncline::mysql {
namespace {

using Tables = std::map<std::string, Table>;

Column describe_column(const std::string& engine, const sql::TextRow& row) {
  const std::string extra = lowercase(row[6]);
  const auto has = [&](std::string_view word) { return extra.find(word) != std::string::npos; };
  Column column{.name = row[1],
                .type = describe_type(engine, row[2], row[3]),
                .nullable = row[4] == "YES",
                .has_default = row[5] == "1" || has("auto_increment"),
                .generated = has("virtual generated") || has("stored generated"),
                .self_updating = has("on update")};
  // The catalogue shows a character outside the Basic Multilingual Plane as ?, so these labels may be wrong.
  if (!column.type.labels.empty() && column.type.native.find('?') != std::string::npos) {
    column.type = describe_type(engine, "text", row[3]);
  }
  return column;
}

// MariaDB's JSON is LONGTEXT with a check, which the catalogue hides from a user who may only SELECT.
void find_json_columns(Connection& connection, Table& table) {
  std::vector<Column*> candidates;
  std::vector<std::string> names;
  for (Column& column : table.columns) {
    if (column.type.base != "longtext" || column.type.collation != "utf8mb4_bin") continue;
    candidates.push_back(&column);
    names.push_back(column.name);
  }
  if (candidates.empty()) return;
  const std::string select =
      "SELECT " + connection.quote_all(names) + " FROM " + connection.quote_table(table.name) + " LIMIT 0";
  if (mysql_real_query(connection.handle(), select.data(), select.size()) != 0) return;  // reported when it is read
  const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result(mysql_store_result(connection.handle()),
                                                                mysql_free_result);
  for (unsigned i = 0; result && i < candidates.size(); ++i) {
    MARIADB_CONST_STRING format{};
    mariadb_field_attr(&format, mysql_fetch_field_direct(result.get(), i), MARIADB_FIELD_ATTR_FORMAT_NAME);
    if (std::string_view(format.str, format.length) == "json") {
      candidates[i]->type = describe_type(connection.facts().engine, "json", "");
    }
  }
}

void read_indexes(Connection& connection, Tables& tables) {
  for (const sql::TextRow& row :
       connection.query("SELECT TABLE_NAME, INDEX_NAME, NON_UNIQUE, COLUMN_NAME FROM information_schema.STATISTICS"
                        " WHERE TABLE_SCHEMA = DATABASE() AND INDEX_TYPE IN ('BTREE', 'HASH')"
                        " ORDER BY CAST(TABLE_NAME AS BINARY), CAST(INDEX_NAME AS BINARY), SEQ_IN_INDEX")) {
    const auto found = tables.find(row[0]);
    if (found == tables.end()) continue;
    std::vector<Index>& indexes = found->second.indexes;
    if (indexes.empty() || indexes.back().name != row[1]) {
      indexes.push_back({.name = row[1], .unique = row[2] == "0", .primary = row[1] == "PRIMARY"});
    }
    // A system-versioned table ends each unique key with a hidden column that is the same in all current rows.
    if (row[3] != "row_end" || found->second.column(row[3]) != nullptr) indexes.back().columns.push_back(row[3]);
  }
  for (auto& entry : tables) {
    Table& table = entry.second;
    std::erase_if(table.indexes, [&](const Index& index) {
      return std::ranges::any_of(index.columns, [&](const std::string& name) { return table.column(name) == nullptr; });
    });
  }
}

}  // namespace

std::vector<Table> read_catalog(Connection& connection) {
  Tables tables;
  for (const sql::TextRow& row :
       connection.query("SELECT t.TABLE_NAME, t.TABLE_TYPE, COALESCE(t.TABLE_ROWS, 0), e.TRANSACTIONS"
                        " FROM information_schema.TABLES t LEFT JOIN information_schema.ENGINES e USING (ENGINE)"
                        " WHERE t.TABLE_SCHEMA = DATABASE()")) {
    tables[row[0]] = {.name = {"", row[0]},
                      .base = row[1] == "BASE TABLE" || row[1] == "SYSTEM VERSIONED",
                      .writable = row[3] == "YES",
                      .estimated_rows = std::stoull(row[2])};
  }
  for (const sql::TextRow& row : connection.query(
           "SELECT TABLE_NAME, COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, IS_NULLABLE, COLUMN_DEFAULT IS NOT NULL, EXTRA"
           " FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() ORDER BY ORDINAL_POSITION")) {
    const auto found = tables.find(row[0]);
    if (found != tables.end()) found->second.columns.push_back(describe_column(connection.facts().engine, row));
  }
  read_indexes(connection, tables);
  std::vector<Table> list;
  for (auto& [name, table] : tables) {
    if (connection.facts().engine == kMariadb) find_json_columns(connection, table);
    list.push_back(std::move(table));
  }
  return list;
}

}  // namespace syncline::mysql
