#include "drivers/mysql/keys.h"

#include <fmt/format.h>

#include "drivers/sql/clauses.h"

namespace syncline::mysql {
namespace {

// Patterns that write a cell, and that read it back.
struct Spelling {
  std::string written;
  std::string read;
};

Spelling spelling_of(const Type& type) {
  switch (type.kind) {
    case Kind::Integer: return {"{0}", type.min < 0 ? "CAST({0} AS SIGNED)" : "CAST({0} AS UNSIGNED)"};
    case Kind::Date: return {"{0}", "CAST({0} AS DATE)"};
    case Kind::Duration: return {"{0}", "CAST({0} AS TIME(6))"};
    case Kind::Timestamp: return {"{0}", "CAST({0} AS DATETIME(6))"};
    case Kind::TimestampTz:
      return {"IFNULL(UNIX_TIMESTAMP({0}), 0)",
              "IF({0} = 0, CAST(0 AS DATETIME), FROM_UNIXTIME(CAST({0} AS DECIMAL(20, 6))))"};
    case Kind::Decimal:
    case Kind::Uuid:
    case Kind::Other: return {"CAST({0} AS CHAR)", "{0}"};
    case Kind::Bytes: return {"HEX({0})", "UNHEX({0})"};
    case Kind::Text:
      return {"HEX({0})",
              fmt::format("CONVERT(UNHEX({{0}}) USING {})", type.charset.empty() ? "utf8mb4" : type.charset)};
    default: return {};
  }
}

}  // namespace

bool can_record(const Column& column) { return !spelling_of(column.type).written.empty() && !column.type.lossy_text; }

std::string key_record(const Connection& connection, const std::vector<Column>& key, std::string_view row) {
  return fmt::format("CONCAT_WS(',', {})", sql::joined(key, ", ", [&](const Column& column) {
                       const std::string cell = fmt::format("{}.{}", row, connection.quote(column.name));
                       return fmt::format("CAST({} AS BINARY)",
                                          fmt::format(fmt::runtime(spelling_of(column.type).written), cell));
                     }));
}

std::string key_cells(const Connection& connection, const std::vector<Column>& key) {
  return sql::joined(key, ", ", [&](const Column& column) {
    const std::string cell = fmt::format(
        "SUBSTRING_INDEX(SUBSTRING_INDEX(CONVERT(row_key USING ascii), ',', {}), ',', -1)", &column - key.data() + 1);
    return fmt::format(fmt::runtime(spelling_of(column.type).read), cell) + " AS " + connection.quote(column.name);
  });
}

}  // namespace syncline::mysql
