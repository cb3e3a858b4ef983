#include "drivers/odbc/catalog.h"

#include <map>
#include <set>

#include "base/error.h"
#include "base/strings.h"

namespace syncline::odbc {
namespace {

// Places in the results of the catalogue functions.
constexpr size_t kSchema = 1;
constexpr size_t kTable = 2;

int number_in(const std::string& text, int otherwise = 0) { return parse_number<int>(text).value_or(otherwise); }

bool is_system(const Dialect& dialect, const std::string& schema, const std::string& table) {
  return std::ranges::count(split(dialect.system_schemas, '|'), schema) > 0 ||
         (!dialect.system_prefix.empty() && table.starts_with(dialect.system_prefix));
}

// The last cell of each row of a dialect's query, by the cells before it.
using Lookup = std::map<sql::TextRow, std::string>;

Lookup look_up(Connection& connection, std::string_view query) {
  Lookup lookup;
  for (const sql::TextRow& row : connection.ask(query)) lookup[{row.begin(), row.end() - 1}] = row.back();
  return lookup;
}

Kind kind_of(int sql_type) {
  switch (sql_type) {
    case SQL_BIT: return Kind::Boolean;
    case SQL_TINYINT:
    case SQL_SMALLINT:
    case SQL_INTEGER:
    case SQL_BIGINT: return Kind::Integer;
    case SQL_REAL:
    case SQL_FLOAT:
    case SQL_DOUBLE: return Kind::Float;
    case SQL_NUMERIC:
    case SQL_DECIMAL: return Kind::Decimal;
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY:
    case -98: return Kind::Bytes;  // Db2's BLOB
    case SQL_DATE:
    case SQL_TYPE_DATE: return Kind::Date;
    case SQL_TIME:
    case SQL_TYPE_TIME: return Kind::Time;
    case SQL_TIMESTAMP:
    case SQL_TYPE_TIMESTAMP: return Kind::Timestamp;
    case SQL_GUID: return Kind::Uuid;
    default: return Kind::Text;
  }
}

// The catalogue does not tell whether an integer has a sign, except by its type's name.
Type integer_type(int sql_type, const std::string& name) {
  const bool is_unsigned = name.find("unsigned") != std::string::npos || name == "bit";
  if (name == "bit" || sql_type == SQL_BIGINT) return Type::integer(64, is_unsigned);
  return Type::integer(sql_type == SQL_INTEGER ? 32 : 16, is_unsigned && sql_type != SQL_TINYINT);
}

Type type_of(const Dialect& dialect, const sql::TextRow& column) {
  const int sql_type = number_in(column[4]);
  const std::string name = lowercase(column[5]);
  const int size = dialect.trusts_sizes ? number_in(column[6]) : 0;
  const int digits = number_in(column[8], -1);
  const Dialect::Rule* rule = dialect.rule_for(name);
  const Kind kind = rule == nullptr ? kind_of(sql_type) : rule->kind;
  Type type = kind == Kind::Integer && !dialect.is_loose ? integer_type(sql_type, name) : Type::of(kind);
  type.engine = "odbc";
  type.native = type.base = name;
  type.single = sql_type == SQL_REAL && !dialect.is_loose;
  type.odd_dates = dialect.has_odd_dates && type.is_dated();
  type.loose = dialect.is_loose;
  type.affinity = dialect.is_loose ? Affinity::Keep : Affinity::NotLoose;
  const bool is_bounded =
      std::ranges::count(std::array{SQL_CHAR, SQL_VARCHAR, SQL_WCHAR, SQL_WVARCHAR, SQL_BINARY, SQL_VARBINARY},
                         sql_type) > 0;
  if ((kind == Kind::Text || kind == Kind::Bytes) && is_bounded && rule == nullptr && size > 0) {
    type.length = size;
    type.native += "(" + std::to_string(size) + ")";
  } else if (kind == Kind::Decimal && kind_of(sql_type) == kind && digits >= 0 && size >= std::max(digits, 1)) {
    type.precision = size;
    type.scale = digits;
    type.native += "(" + std::to_string(size) + "," + std::to_string(digits) + ")";
  } else if ((kind == Kind::Timestamp || kind == Kind::Time) && digits > 6 && dialect.trusts_sizes) {
    type.kind = Kind::Other;  // no target's type holds its fraction
    type.precision = digits;
  }
  return type;
}

void add_keys(Connection& connection, const Lookup& key_sizes, const std::string& schema, Table& table) {
  Wide schema_name(schema);
  Wide name(table.name.name);
  const auto in_order = [](const std::map<int, std::string>& columns) {
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const auto& entry : columns) names.push_back(entry.second);
    return names;
  };
  const auto is_own = [&](const sql::TextRow& row) { return row[kTable] == table.name.name; };
  const auto identifies = [&](const std::string& index, const std::string& place) {
    const auto size = key_sizes.find({schema, table.name.name, index});
    return size == key_sizes.end() || number_in(place) <= number_in(size->second);
  };
  std::map<int, std::string> key;
  {
    const Statement statement(connection);
    statement.check(
        api().SQLPrimaryKeysW(statement.handle(), nullptr, 0, schema_name.get(), SQL_NTS, name.get(), SQL_NTS));
    for (const sql::TextRow& row : statement.rows()) {
      if (is_own(row) && identifies(row[5], row[4])) key[number_in(row[4])] = row[3];
    }
  }
  if (!key.empty()) table.indexes.push_back({.columns = in_order(key), .unique = true, .primary = true});
  const Statement statement(connection);
  statement.check(api().SQLStatisticsW(statement.handle(), nullptr, 0, schema_name.get(), SQL_NTS, name.get(), SQL_NTS,
                                       SQL_INDEX_ALL, SQL_QUICK));
  std::map<std::string, std::map<int, std::string>> indexes;
  std::set<std::string> unique;
  for (const sql::TextRow& row : statement.rows()) {
    if (!is_own(row) || row[5].empty() || (row.size() > 12 && !row[12].empty())) continue;
    if (!identifies(row[5], row[7])) continue;
    indexes[row[5]][number_in(row[7])] = row[8];
    if (row[3] == "0") unique.insert(row[5]);
  }
  for (const auto& [index_name, columns] : indexes) {
    const auto is_column = [&](const auto& entry) { return table.column(entry.second) != nullptr; };
    if (columns != key && std::ranges::all_of(columns, is_column))
      table.indexes.push_back({index_name, in_order(columns), unique.contains(index_name)});
  }
}

}  // namespace

std::vector<Table> read_catalog(Connection& connection, bool with_keys) {
  std::map<TableName, Table> found;  // by the driver's names
  std::set<std::string> schemas;
  const Dialect& dialect = connection.dialect();
  const Lookup partitions = look_up(connection, dialect.partitions_query);
  const Lookup base_types = look_up(connection, dialect.types_query);
  const Lookup key_sizes = look_up(connection, with_keys ? dialect.indexes_query : "");
  {
    const Statement statement(connection);
    // Without a pattern, some drivers list only the default schema.
    const bool has_schemas = connection.number_info(SQL_SCHEMA_USAGE) != 0;
    statement.check(api().SQLTablesW(statement.handle(), nullptr, 0, has_schemas ? Wide("%").get() : nullptr,
                                     has_schemas ? SQL_NTS : 0, Wide("%").get(), SQL_NTS, Wide("TABLE,VIEW").get(),
                                     SQL_NTS));
    for (const sql::TextRow& row : statement.rows()) {
      const auto part = partitions.find({row[kSchema], row[kTable]});
      if (is_system(dialect, row[kSchema], row[kTable]) || (part != partitions.end() && part->second == "1")) continue;
      found[{row[kSchema], row[kTable]}] = {
          .name = {row[kSchema] == connection.default_schema() ? "" : row[kSchema], row[kTable]},
          .base = row[3] != "VIEW"};
      found[{row[kSchema], row[kTable]}].partitioned = part != partitions.end();
      schemas.insert(row[kSchema]);
    }
  }
  for (const std::string& schema : schemas) {
    const Statement statement(connection);
    statement.check(api().SQLColumnsW(statement.handle(), nullptr, 0, Wide(schema).get(), schema.empty() ? 0 : SQL_NTS,
                                      Wide("%").get(), SQL_NTS, Wide("%").get(), SQL_NTS));
    for (sql::TextRow& row : statement.rows()) {
      const auto table = found.find({row[kSchema], row[kTable]});
      if (row[kSchema] != schema || table == found.end()) continue;
      if (const auto base = base_types.find({schema, row[kTable], row[3]}); base != base_types.end())
        row[5] = base->second;
      table->second.columns.push_back({.name = row[3], .type = type_of(dialect, row), .nullable = row[10] != "0"});
    }
  }
  std::vector<Table> tables;
  for (auto& [name, table] : found) {
    if (table.columns.empty()) continue;
    if (with_keys && table.base) add_keys(connection, key_sizes, name.schema, table);
    tables.push_back(std::move(table));
  }
  return tables;
}

}  // namespace syncline::odbc
