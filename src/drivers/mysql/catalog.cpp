#include "drivers/mysql/catalog.h"

#include <mysql.h>

#include <map>

#include "base/error.h"
#include "base/strings.h"
#include "drivers/mysql/types.h"
#include "drivers/sql/definitions.h"

namespace syncline::mysql {
namespace {

using Tables = std::map<std::string, Table>;

// MariaDB shows a default as SQL. MySQL shows a constant bare, and an expression with its quotes escaped.
Default describe_default(const Connection& connection, const sql::TextRow& row, const Type& type) {
  const std::string extra = lowercase(row[6]);
  const std::string& shown = row[7];
  if (extra.find("auto_increment") != std::string::npos) return {.form = Default::Form::Counter};
  if (row[5] != "1") return {};
  if (type.kind == Kind::Bits && shown.starts_with("b'")) {
    const std::string bits = shown.substr(2, shown.size() - 3);
    return {Default::Form::Literal, std::string(type.length - std::min<size_t>(bits.size(), type.length), '0') + bits,
            shown};
  }
  const bool bare = type.engine == kMysql && extra.find("default_generated") == std::string::npos;
  if (bare) return {Default::Form::Literal, shown, type.kind == Kind::Bytes ? shown : connection.text_literal(shown)};
  Default fallback = sql::parse_default(shown);
  if (shown.find('\\') != std::string::npos)
    fallback = {.form = Default::Form::Other, .native = type.engine == kMysql ? "" : shown};
  return fallback;
}

Column describe_column(const Connection& connection, const sql::TextRow& row) {
  const std::string& engine = connection.facts().engine;
  const std::string extra = lowercase(row[6]);
  const auto has = [&](std::string_view word) { return extra.find(word) != std::string::npos; };
  Column column{.name = row[1],
                .type = describe_type(engine, row[2], row[3]),
                .nullable = row[4] == "YES",
                .generated = has("virtual generated") || has("stored generated"),
                .self_updating = has("on update")};
  // The catalogue shows a character outside the Basic Multilingual Plane as ?, so these labels may be wrong.
  if (!column.type.labels.empty() && column.type.native.find('?') != std::string::npos) {
    column.type = describe_type(engine, "text", row[3]);
  }
  column.fallback = describe_default(connection, row, column.type);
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
  connection.catch_up();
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

// MariaDB hides REFERENTIAL_CONSTRAINTS from a user who may only SELECT, so the actions come from SHOW CREATE TABLE.
void read_actions(Connection& connection, Table& table) {
  const std::string definition = connection.query("SHOW CREATE TABLE " + connection.quote_table(table.name)).at(0)[1];
  for (ForeignKey& key : table.foreign_keys) {
    const size_t start = definition.find("\n  CONSTRAINT " + connection.quote(key.name) + " FOREIGN KEY");
    if (start == std::string::npos) continue;
    const std::string line = definition.substr(start, definition.find('\n', start + 1) - start);
    for (const char* action : {"CASCADE", "SET NULL", "RESTRICT"}) {
      if (line.find(std::string(" ON DELETE ") + action, line.rfind('`')) != std::string::npos) key.on_delete = action;
      if (line.find(std::string(" ON UPDATE ") + action, line.rfind('`')) != std::string::npos) key.on_update = action;
    }
  }
}

void read_foreign_keys(Connection& connection, Tables& tables) {
  for (const sql::TextRow& row :
       connection.query("SELECT TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_TABLE_NAME, "
                        "REFERENCED_COLUMN_NAME, REFERENCED_TABLE_SCHEMA = DATABASE()"
                        " FROM information_schema.KEY_COLUMN_USAGE WHERE TABLE_SCHEMA = DATABASE() AND "
                        "REFERENCED_TABLE_SCHEMA IS NOT NULL"
                        " ORDER BY CAST(CONSTRAINT_NAME AS BINARY), ORDINAL_POSITION")) {
    const auto found = tables.find(row[0]);
    if (found == tables.end()) continue;
    if (row[5] != "1") {
      found->second.refers_elsewhere = true;
      continue;
    }
    std::vector<ForeignKey>& keys = found->second.foreign_keys;
    if (keys.empty() || keys.back().name != row[1]) keys.push_back({.name = row[1], .parent = {"", row[3]}});
    keys.back().columns.push_back(row[2]);
    keys.back().parent_columns.push_back(row[4]);
  }
  for (auto& [name, table] : tables) {
    try {
      if (!table.foreign_keys.empty()) read_actions(connection, table);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Failed) throw;  // a missing privilege is reported when the table is read
    }
  }
}

}  // namespace

std::vector<std::string> read_other_objects(Connection& connection) {
  std::vector<std::string> objects;
  for (const char* select :
       {"SELECT CONCAT(LOWER(TABLE_TYPE), ' ', TABLE_NAME) FROM information_schema.TABLES WHERE TABLE_SCHEMA = "
        "DATABASE()"
        " AND TABLE_TYPE IN ('VIEW', 'SEQUENCE')",
        "SELECT CONCAT('routine ', ROUTINE_NAME) FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = DATABASE()",
        "SELECT CONCAT('event ', EVENT_NAME) FROM information_schema.EVENTS WHERE EVENT_SCHEMA = DATABASE()",
        "SELECT CONCAT('trigger ', TRIGGER_NAME, ' on ', EVENT_OBJECT_TABLE) FROM information_schema.TRIGGERS"
        " WHERE TRIGGER_SCHEMA = DATABASE()",
        "SELECT CONCAT('check ', CONSTRAINT_NAME, ' on ', TABLE_NAME) FROM information_schema.TABLE_CONSTRAINTS"
        " WHERE TABLE_SCHEMA = DATABASE() AND CONSTRAINT_TYPE = 'CHECK'",
        "SELECT DISTINCT CONCAT('index ', INDEX_NAME, ' on ', TABLE_NAME) FROM information_schema.STATISTICS"
        " WHERE TABLE_SCHEMA = DATABASE() AND (INDEX_TYPE NOT IN ('BTREE', 'HASH') OR COLUMN_NAME IS NULL)"}) {
    for (sql::TextRow& row : connection.query(select)) objects.push_back(std::move(row[0]));
  }
  return objects;
}

std::vector<Table> read_catalog(Connection& connection) {
  Tables tables;
  std::map<std::string, std::int64_t> next_counts;
  for (const sql::TextRow& row : connection.query(
           "SELECT t.TABLE_NAME, t.TABLE_TYPE, COALESCE(t.TABLE_ROWS, 0), e.TRANSACTIONS, COALESCE(t.DATA_LENGTH, 0),"
           " t.AUTO_INCREMENT, t.CREATE_OPTIONS LIKE '%partitioned%'"
           " FROM information_schema.TABLES t LEFT JOIN information_schema.ENGINES e USING (ENGINE)"
           " WHERE t.TABLE_SCHEMA = DATABASE()")) {
    tables[row[0]] = {.name = {"", row[0]},
                      .base = row[1] == "BASE TABLE" || row[1] == "SYSTEM VERSIONED",
                      .writable = row[3] == "YES",
                      .partitioned = row[6] == "1",
                      .estimated_rows = std::stoull(row[2]),
                      .estimated_bytes = std::stoull(row[4])};
    next_counts[row[0]] = parse_number<std::int64_t>(row[5]).value_or(0);
  }
  for (const sql::TextRow& row :
       connection.query("SELECT TABLE_NAME, COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, IS_NULLABLE, COLUMN_DEFAULT IS "
                        "NOT NULL, EXTRA,"
                        " COLUMN_DEFAULT"
                        " FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() ORDER BY ORDINAL_POSITION")) {
    const auto found = tables.find(row[0]);
    if (found == tables.end()) continue;
    Column& column = found->second.columns.emplace_back(describe_column(connection, row));
    if (column.counts()) column.next_count = next_counts[row[0]];
  }
  read_indexes(connection, tables);
  read_foreign_keys(connection, tables);
  std::vector<Table> list;
  for (auto& [name, table] : tables) {
    if (connection.facts().engine == kMariadb) find_json_columns(connection, table);
    list.push_back(std::move(table));
  }
  return list;
}

}  // namespace syncline::mysql
