#include "drivers/sql/clauses.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include "data/bucket.h"

namespace syncline::sql {

ChangeClauses::ChangeClauses(const Session& session, const Destination& destination, Operation operation,
                             const CellSql& cell)
    : table(session.quote_table(destination.table->name)) {
  const bool whole_rows = operation == Operation::Update || operation == Operation::Reclaim;
  const auto& key = destination.key;
  std::vector<std::string> sets;
  std::vector<std::string> matches;
  matches.reserve(key.size() + 1);
  for (size_t i = 0; i < key.size(); ++i) {
    matches.push_back(session.quote(destination.columns[key[i]].name) + " = " + cell(whole_rows ? key[i] : i));
  }
  for (size_t i = 0; whole_rows && i < destination.columns.size(); ++i) {
    if (operation == Operation::Reclaim || std::ranges::find(key, i) == key.end()) {
      sets.push_back(session.quote(destination.columns[i].name) + " = " + cell(i));
    }
  }
  if (destination.marks && operation != Operation::Erase) {
    const std::string time = session.now();
    sets.push_back(fmt::format("{} = {}, {} = {}", kSyncedAt, time, kDeletedAt, whole_rows ? "NULL" : time));
    if (operation == Operation::Reclaim) matches.push_back(fmt::format("{} IS NOT NULL", kDeletedAt));
  }
  // A deleted row keeps its values, also in a column that would set itself at each update.
  for (const Column& column : destination.table->columns) {
    if (operation == Operation::Mark && column.self_updating) {
      sets.push_back(fmt::format("{0} = {0}", session.quote(column.name)));
    }
  }
  assignments = fmt::to_string(fmt::join(sets, ", "));
  condition = fmt::to_string(fmt::join(matches, " AND "));
}

std::string ChangeClauses::statement(std::string_view update) const {
  return assignments.empty() ? fmt::format("DELETE FROM {} WHERE {}", table, condition)
                             : fmt::format("{} {} SET {} WHERE {}", update, table, assignments, condition);
}

std::string inline_changes(const Session& session, const Destination& destination, Operation operation, Rows rows) {
  const std::vector<Column> columns = destination.columns_of(operation);
  std::string statements;
  for (size_t row = 0; row < rows.size(); ++row) {
    const auto cell = [&](size_t i) { return session.literal(rows[row][i], columns[i].type); };
    statements += (row > 0 ? ";" : "") + ChangeClauses(session, destination, operation, cell).statement();
  }
  return statements;
}

bool worth_staging(Rows rows) {
  size_t bytes = 0;
  for (const Value& value : rows.cells) bytes += value.size();
  return rows.size() > 16 || bytes > 100'000;
}

std::string stage_column(size_t cell) { return fmt::format("_syncline_c{}", cell); }

std::vector<Column> stage_columns(std::vector<Column> columns) {
  for (size_t i = 0; i < columns.size(); ++i) columns[i] = {.name = stage_column(i), .type = columns[i].type};
  return columns;
}

void check_filter(const std::function<void()>& check) {
  try {
    check();
  } catch (const Error& error) {
    const bool passing = error.kind() != ErrorKind::Failed && error.kind() != ErrorKind::Refused;
    if (passing && !error.code().starts_with("42")) throw;
    throw Error(ErrorKind::Usage, fmt::format("the source does not accept its --where: {}", error.what()),
                "Write the condition in the source's SQL, with the source's column names.");
  }
}

std::string span_condition(const std::string& column, Span span, bool nullable) {
  if (span == Span()) return "1 = 1";
  // "Below the next" and not "up to the last", because a loose column may hold fractions.
  const std::string below = span.last == Span::kHighest ? "" : fmt::format("{} < {}", column, span.last + 1);
  if (span.first == Span::kLowest) return nullable ? fmt::format("({} OR {} IS NULL)", below, column) : below;
  return fmt::format("{} >= {}{}{}", column, span.first, below.empty() ? "" : " AND ", below);
}

std::string key_condition(const Session& session, const std::vector<Column>& columns, Rows keys) {
  std::string condition;
  for (size_t row = 0; row < keys.size(); ++row) {
    if (row > 0) condition += columns.size() == 1 ? "," : " OR ";
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns.size() > 1) condition += (i > 0 ? " AND " : "") + session.quote(columns[i].name) + " = ";
      condition += session.literal(keys[row][i], columns[i].type);
    }
  }
  return columns.size() == 1 ? fmt::format("{} IN ({})", session.quote(columns[0].name), condition)
                             : "(" + condition + ")";
}

BucketMap::BucketMap(const std::vector<Span>& spans) {
  const auto bucket = [](std::int64_t position) { return position < 0 ? -1 : position >> kBucketShift; };
  const auto first = [&](Span span) { return std::max<std::int64_t>(bucket(span.first), 0); };
  std::uint64_t edges = 1U << kBucketBits;
  for (const Span span : spans) edges |= first(span) | (bucket(span.last) + 1);
  shift = std::countr_zero(edges);
  bytes.resize(size_t{1} << (kBucketBits - shift));
  for (const Span span : spans)
    std::fill(bytes.begin() + (first(span) >> shift), bytes.begin() + ((bucket(span.last) + 1) >> shift), '\1');
}

}  // namespace syncline::sql
