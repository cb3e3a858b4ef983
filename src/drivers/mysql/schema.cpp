#include "drivers/mysql/schema.h"

#include <fmt/core.h>

#include <clocale>
#include <cwctype>

#include "base/strings.h"
#include "drivers/mysql/types.h"
#include "drivers/sql/clauses.h"

namespace syncline::mysql {
namespace {

// Limits of InnoDB with its default page size and the DYNAMIC row format, less some room for its own fields.
constexpr std::int64_t kKeyBytes = 3072;
constexpr std::int64_t kRowBytes = 65'000;
constexpr std::int64_t kInPageBytes = 8'000;

// The bytes that each long column of an index may take, if the short ones take what they need.
std::int64_t share_of_key(const Table& table, const Index& index) {
  std::vector<std::int64_t> sizes;
  sizes.reserve(index.columns.size());
  for (const std::string& name : index.columns) sizes.push_back(stored_bytes(table.column(name)->type));
  std::ranges::sort(sizes);
  std::int64_t left = kKeyBytes;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const std::int64_t share = left / static_cast<std::int64_t>(sizes.size() - i);
    if (sizes[i] > share) return share;
    left -= sizes[i];
  }
  return kKeyBytes;
}

// A value that may be longer than 255 bytes can leave the page, and then takes at most this much in it.
std::int64_t in_page_bytes(const Type& type) { return stored_bytes(type) > 255 ? 42 : stored_bytes(type) + 2; }

}  // namespace

std::string column_sql(const Connection& connection, const Column& column) {
  const std::string& collation = column.type.collation;
  return fmt::format("{} {}{} {}", connection.quote(column.name), column.type.native,
                     collation.empty() ? "" : " COLLATE " + connection.quote(collation),
                     column.nullable ? "NULL" : "NOT NULL");
}

std::optional<std::string> MysqlSchema::name_key(NameUse use, std::string_view name) const {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (name.empty() || trimmed(name.substr(name.size() - 1)).empty() || character_count(name) > 64) return std::nullopt;
  std::string folded;
  size_t file_name_bytes = 0;
  for (size_t i = 0; i < name.size();) {
    const auto lead = static_cast<unsigned char>(name[i++]);
    if (lead >= 0xF0) return std::nullopt;  // names are utf8mb3
    wint_t code = lead < 0x80 ? lead : lead & (lead < 0xE0 ? 0x1FU : 0x0FU);
    for (; i < name.size() && !starts_character(name[i]); ++i)
      code = code * 64 + (static_cast<unsigned char>(name[i]) & 0x3FU);
    file_name_bytes += lead < 0x80 && (std::isalnum(lead) != 0 || lead == '_') ? 1 : 5;
    folded += fmt::format("{:x} ", towlower_l(code, unicode));
  }
  if (use == NameUse::Table && file_name_bytes > 245) return std::nullopt;
  if (use == NameUse::Index && lowercase(name) == "primary") return std::nullopt;
  return use == NameUse::Table && !connection_.facts().folds_table_names ? std::string(name) : folded;
}

Type MysqlSchema::own_type(const std::string& native) const {
  const std::string& engine = connection_.facts().engine;
  const Type type = describe_type(engine, native, "");
  if (type.kind != Kind::Text) return type;
  return describe_type(engine, native, engine == kMariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin");
}

bool MysqlSchema::has_collation(const std::string& name) {
  if (collations_.empty()) {
    for (sql::TextRow& row : connection_.query("SHOW COLLATION")) collations_.insert(std::move(row[0]));
  }
  return collations_.contains(name);
}

Table MysqlSchema::design(Table wanted) {
  const std::string& engine = connection_.facts().engine;
  for (Column& column : wanted.columns) {
    Type& type = column.type;
    const bool shared = type.kind != Kind::Json && type.kind != Kind::Uuid && type.kind != Kind::Other;
    if (type.engine != engine && !(shared && (type.engine == kMysql || type.engine == kMariadb))) {
      type = own_type(native_type_for(type));
    } else if (type.collation.empty() || has_collation(type.collation)) {
      type = describe_type(engine, type.native, type.collation);
    } else {
      type = own_type(type.native);
    }
  }
  fit_key(wanted);
  fit_row(wanted);
  return wanted;
}

// A key must be indexed whole, or distinct keys would collide. So a long column becomes as long as the index allows.
void MysqlSchema::fit_key(Table& table) const {
  const Index* key = table.natural_key();
  if (key == nullptr) return;
  const std::int64_t share = share_of_key(table, *key);
  for (Column& column : table.columns) {
    if (std::ranges::count(key->columns, column.name) == 0 || stored_bytes(column.type) <= share) continue;
    const bool text = column.type.kind != Kind::Bytes && column.type.kind != Kind::Geometry;
    const std::string native =
        fmt::format("{}({})", text ? "varchar" : "varbinary", text ? share / bytes_per_character(column.type) : share);
    column.type = column.type.collation.empty()
                      ? own_type(native)
                      : describe_type(connection_.facts().engine, native, column.type.collation);
  }
}

// Turns the longest VARCHARs into TEXT until a row fits.
void MysqlSchema::fit_row(Table& table) const {
  const Index* key = table.natural_key();
  while (true) {
    std::int64_t in_row = 0;
    std::int64_t in_page = 0;
    for (const Column& column : table.columns) {
      in_row += is_large_object(column.type) ? 12 : stored_bytes(column.type) + 2;
      in_page += in_page_bytes(column.type);
    }
    if (in_row <= kRowBytes && in_page <= kInPageBytes) return;
    const auto gain = [&](const Column& column) -> std::int64_t {
      if (column.type.base != "varchar" || (key != nullptr && std::ranges::count(key->columns, column.name) > 0))
        return 0;
      return in_row > kRowBytes ? stored_bytes(column.type) - 12 : in_page_bytes(column.type) - 42;
    };
    Column& longest = *std::ranges::max_element(table.columns, {}, gain);
    if (gain(longest) <= 0) return;
    longest.type = describe_type(connection_.facts().engine, "text", longest.type.collation);
  }
}

std::string MysqlSchema::index_columns(const Table& table, const Index& index) const {
  const std::int64_t share = share_of_key(table, index);
  return sql::joined(index.columns, ", ", [&](const std::string& name) {
    const Type& type = table.column(name)->type;
    if (stored_bytes(type) <= share) return connection_.quote(name);
    const std::int64_t prefix_bytes = std::min<std::int64_t>(share, type.base.starts_with("tiny") ? 255 : 767);
    return fmt::format("{}({})", connection_.quote(name), prefix_bytes / bytes_per_character(type));
  });
}

std::vector<std::string> MysqlSchema::statements(const Table& table, const SchemaChange& change) {
  const std::string name = connection_.quote_table(table.name);
  switch (change.action) {
    case SchemaChange::Action::CreateTable: {
      std::string parts =
          sql::joined(table.columns, ", ", [&](auto& column) { return column_sql(connection_, column); });
      if (const Index* key = table.natural_key()) parts += ", PRIMARY KEY (" + index_columns(table, *key) + ")";
      return {
          fmt::format("CREATE TABLE {} ({}) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4", name, parts)};
    }
    case SchemaChange::Action::AddColumn:
      return {fmt::format("ALTER TABLE {} ADD COLUMN {}", name, column_sql(connection_, change.column))};
    case SchemaChange::Action::WidenColumn: {
      const Column& column = change.column;
      std::string parts = "MODIFY COLUMN " + column_sql(connection_, column);
      // An index on a column that becomes a large object needs a prefix length.
      for (const Index& index : table.indexes) {
        if (index.unique || !is_large_object(column.type) || std::ranges::count(index.columns, column.name) == 0)
          continue;
        parts += fmt::format(", DROP INDEX {0}, ADD INDEX {0} ({1})", connection_.quote(index.name),
                             index_columns(table, index));
      }
      return {fmt::format("ALTER TABLE {} {}", name, parts)};
    }
    case SchemaChange::Action::AddIndex: {
      const Index& index = change.index;
      return {fmt::format("ALTER TABLE {} ADD {} ({})", name,
                          index.primary ? "PRIMARY KEY" : "INDEX " + connection_.quote(index.name),
                          index_columns(table, index))};
    }
  }
  return {};
}

}  // namespace syncline::mysql
