#include "drivers/mysql/design.h"

#include <fmt/core.h>

#include <map>

#include "base/error.h"
#include "base/strings.h"
#include "drivers/mysql/types.h"
#include "drivers/sql/definitions.h"

namespace syncline::mysql {
namespace {

// Limits of InnoDB with its default page size and the DYNAMIC row format, less some room for its own fields.
constexpr std::int64_t kKeyBytes = 3072;
constexpr std::int64_t kRowBytes = 65'000;
constexpr std::int64_t kInPageBytes = 8'000;

// A value that may be longer than 255 bytes can leave the page, and then takes at most this much in it.
std::int64_t in_page_bytes(const Type& type) { return stored_bytes(type) > 255 ? 42 : stored_bytes(type) + 2; }

}  // namespace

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

Type Designer::own_type(const std::string& native) const {
  const std::string& engine = connection_.facts().engine;
  Type type = describe_type(engine, native, "");
  if (type.kind != Kind::Text) return type;
  return describe_type(engine, native, engine == kMariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin");
}

bool Designer::has_collation(const std::string& name) {
  if (collations_.empty()) {
    for (sql::TextRow& row : connection_.query("SHOW COLLATION")) collations_.insert(std::move(row[0]));
  }
  return collations_.contains(name);
}

Table Designer::design(Table wanted) {
  const std::string& engine = connection_.facts().engine;
  const std::vector<Column> originals = wanted.columns;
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
  const Index* key = wanted.natural_key();
  for (size_t i = 0; i < originals.size(); ++i) {
    Column& column = wanted.columns[i];
    const std::string now =
        column.type.kind == Kind::Date ? "CURRENT_DATE" : fmt::format("CURRENT_TIMESTAMP({})", column.type.precision);
    column.fallback = sql::carry_default(connection_, originals[i], column.type, now);
    // A counter needs an index when the table is made, and only the key is there by then.
    if (column.counts() && (key == nullptr || key->columns[0] != column.name)) column.fallback = {};
  }
  return wanted;
}

// A key must be indexed whole, or distinct keys would collide. So a long column becomes as long as the index allows.
void Designer::fit_key(Table& table) const {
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
void Designer::fit_row(Table& table) const {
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

Type Designer::named_type(const std::string& text) const {
  static const std::map<std::string, std::string> aliases = {{"integer", "int"},
                                                             {"numeric", "decimal"},
                                                             {"bool", "tinyint(1)"},
                                                             {"boolean", "tinyint(1)"},
                                                             {"real", "double"}};
  std::string native = lowercase(trimmed(text));
  const std::string word = native.substr(0, native.find_first_of("( "));
  if (aliases.contains(word)) native.replace(0, word.size(), aliases.at(word));
  if (native == "decimal") native += "(10,0)";
  if (native == "char" || native == "binary" || native == "bit") native += "(1)";
  if (native == "double precision") native = "double";
  Type type = own_type(native);
  if (type.kind == Kind::Other && !word.starts_with("inet"))
    throw Error(ErrorKind::Usage, "the target does not know the type " + text);
  return type;
}

}  // namespace syncline::mysql
