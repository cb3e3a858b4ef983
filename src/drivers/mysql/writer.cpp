#include "drivers/mysql/writer.h"

#include <fmt/format.h>

#include <map>

#include "base/error.h"
#include "base/strings.h"
#include "data/decimal.h"
#include "drivers/mysql/fields.h"
#include "drivers/mysql/reader.h"
#include "drivers/mysql/schema.h"
#include "drivers/sql/clauses.h"
#include "drivers/sql/delimited.h"

namespace syncline::mysql {
namespace {

constexpr size_t kPieceBytes = size_t{64} << 10U;

// The upload is binary, so that blobs pass unchanged. A column that would take its UTF-8 as bytes of another meaning
// gets it through a variable.
bool needs_decoding(const Type& type) {
  return (!type.charset.empty() && type.kind != Kind::Bytes) || type.kind == Kind::Json || type.kind == Kind::Uuid ||
         type.kind == Kind::Other;
}

// MySQL's JSON parser can miss a long double by its last digit, so it is asked what it would make of each.
void check_json_numbers(Connection& connection, const std::vector<Column>& columns, Rows rows) {
  std::vector<std::string_view> risky;
  for (size_t i = 0; i < columns.size(); ++i) {
    for (size_t row = 0; columns[i].type.binary_numbers && row < rows.size(); ++row) {
      if (!rows[row][i].is_text()) continue;
      std::ranges::copy_if(json_numbers(rows[row][i].bytes()), std::back_inserter(risky), [](std::string_view number) {
        return number.find_first_of("eE") != std::string_view::npos ||
               (number.size() > 16 && number.find('.') != std::string_view::npos);
      });
    }
  }
  if (risky.empty()) return;
  const std::string parsed =
      connection.query(fmt::format("SELECT CAST('[{}]' AS JSON)", fmt::join(risky, ","))).at(0)[0];
  if (!std::ranges::equal(risky, json_numbers(parsed), {}, parse_number<double>, parse_number<double>)) {
    throw Error(ErrorKind::Refused, "a JSON column would round one of its numbers; a longtext column would not");
  }
}

}  // namespace

std::uint64_t Writer::load(const std::string& table, const std::vector<Column>& columns, Rows rows,
                           const std::string& time) {
  std::vector<std::string> fields;
  std::vector<std::string> assignments;
  for (const Column& column : columns) {
    const std::string name = connection_.quote(column.name);
    fields.push_back(needs_decoding(column.type) ? fmt::format("@syncline_{}", fields.size()) : name);
    if (fields.back() != name)
      assignments.push_back(fmt::format("{} = CONVERT({} USING utf8mb4)", name, fields.back()));
  }
  if (!time.empty()) assignments.push_back(fmt::format("{} = {}", kSyncedAt, time));
  const std::string statement =
      fmt::format("LOAD DATA LOCAL INFILE 'syncline' INTO TABLE {} CHARACTER SET binary ({}){}{}", table,
                  fmt::join(fields, ", "), assignments.empty() ? "" : " SET ", fmt::join(assignments, ", "));
  size_t next = 0;
  Buffer scratch;
  return connection_.upload(statement, [&](Buffer& out) {
    for (; next < rows.size() && out.size() < kPieceBytes; ++next) {
      const Row row = rows[next];
      for (size_t i = 0; i < row.size(); ++i) {
        if (row[i].is_null()) {
          out.append(sql::kNullField);
        } else {
          sql::append_escaped(out, field_form(row[i], columns[i].type, scratch));
        }
        out.append(i + 1 < row.size() ? '\t' : '\n');
      }
    }
    return next < rows.size();
  });
}

std::uint64_t Writer::insert(const std::string& table, const std::vector<Column>& columns, Rows rows,
                             const std::string& time) {
  // One row goes by INSERT, whose errors name the cause better than the warnings of LOAD DATA.
  if (connection_.facts().takes_uploads && (rows.size() > 1 || sql::worth_staging(rows))) {
    return load(table, columns, rows, time);
  }
  const std::string head = fmt::format("INSERT INTO {} ({}{}{}) VALUES ", table, connection_.quote_all(columns),
                                       time.empty() ? "" : ", ", time.empty() ? "" : kSyncedAt);
  std::uint64_t stored = 0;
  std::string values;
  for (size_t row = 0; row < rows.size(); ++row) {
    values += values.empty() ? "(" : ",(";
    for (size_t i = 0; i < columns.size(); ++i) {
      if (i > 0) values += ',';
      values += connection_.literal(rows[row][i], columns[i].type);
    }
    values += time.empty() ? ")" : "," + time + ")";
    if (values.size() > 4 * kPieceBytes || row + 1 == rows.size()) {
      stored += connection_.execute_exactly(head + values);
      values.clear();
    }
  }
  return stored;
}

bool Writer::make_stage(const std::vector<Column>& columns) {
  if (!may_stage_) return false;
  try {
    connection_.execute(
        fmt::format("DROP TEMPORARY TABLE IF EXISTS {0}; CREATE TEMPORARY TABLE {0} ({1}) ENGINE = InnoDB", sql::kStage,
                    sql::joined(columns, ", ", [&](const Column& column) { return column_sql(connection_, column); })));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Failed) throw;  // no privilege, or a server that wants a key on every table
    may_stage_ = false;
  }
  return may_stage_;
}

// Copies of a row cannot be told apart. All go in one pass over the table, and those that should stay are put back.
std::uint64_t Writer::erase_copies(const Destination& destination, Rows locators) {
  std::map<std::string_view, std::int64_t> surplus;
  for (const Value& locator : locators.cells) ++surplus[locator.bytes()];
  const std::string table = connection_.quote_table(destination.table->name);
  const std::string locator = locator_expression(connection_, *destination.table);
  const std::vector<Column> columns = sql::stage_columns(
      {{.type = {.native = "binary(64) UNIQUE"}}, {.type = {.kind = Kind::Integer, .native = "bigint"}}});
  if (surplus.size() == 1 || !make_stage(columns)) {
    std::uint64_t erased = 0;
    for (const auto& [hash, copies] : surplus) {
      erased +=
          connection_.execute(fmt::format("DELETE FROM {} WHERE {} = '{}' LIMIT {}", table, locator, hash, copies));
    }
    return erased;
  }
  Batch batch(2);
  for (const auto& [hash, copies] : surplus) batch.add_copy({{Value::of_text(hash), Value::of_integer(copies)}});
  insert(std::string(sql::kStage), columns, batch.rows(), "");
  std::vector<Column> stored = destination.table->columns;
  std::erase_if(stored, [](const Column& column) { return column.generated; });
  connection_.execute(fmt::format(
      "DROP TEMPORARY TABLE IF EXISTS _syncline_kept; CREATE TEMPORARY TABLE _syncline_kept ENGINE = InnoDB"
      " SELECT {5} FROM (SELECT {0}, ROW_NUMBER() OVER (PARTITION BY {3}) AS _syncline_copy, {4} FROM {1}) copies"
      " WHERE _syncline_copy > {4}; DELETE {2} FROM {1}; INSERT INTO {2} ({0}) SELECT {6} FROM _syncline_kept",
      connection_.quote_all(stored),
      fmt::format("{} STRAIGHT_JOIN {} ON {} = CAST({} AS BINARY)", table, sql::kStage, columns[0].name, locator),
      table, columns[0].name, columns[1].name,
      sql::joined(
          stored, ", ",
          [&](const Column& c) { return connection_.quote(c.name) + " AS " + sql::stage_column(&c - stored.data()); }),
      connection_.quote_all(sql::stage_columns(stored))));
  return locators.size();
}

std::uint64_t Writer::change_rows(const Destination& destination, Operation operation, Rows rows) {
  if (operation != Operation::Mark && operation != Operation::Erase)
    check_json_numbers(connection_, destination.columns, rows);
  if (operation == Operation::Insert) {
    return insert(connection_.quote_table(destination.table->name), destination.columns, rows,
                  destination.marks ? connection_.now() : "");
  }
  if (destination.key.empty()) return erase_copies(destination, rows);
  const std::vector<Column> staged = sql::stage_columns(destination.columns_of(operation));
  if (!sql::worth_staging(rows) || !make_stage(staged)) {
    return connection_.execute_exactly(sql::inline_changes(connection_, destination, operation, rows));
  }
  insert(std::string(sql::kStage), staged, rows, "");
  const sql::ChangeClauses change(connection_, destination, operation, sql::stage_column);
  const std::string join = fmt::format("{} STRAIGHT_JOIN {} ON {}", sql::kStage, change.table, change.condition);
  return connection_.execute_exactly(operation == Operation::Erase
                                         ? fmt::format("DELETE {} FROM {}", change.table, join)
                                         : fmt::format("UPDATE {} SET {}", join, change.assignments));
}

}  // namespace syncline::mysql
