#include "drivers/sqlite/writer.h"

#include <fmt/format.h>

#include "drivers/sql/clauses.h"
#include "drivers/sqlite/catalog.h"

// Each statement says OR FAIL. That overrides a table's own ON CONFLICT REPLACE or IGNORE, which would lose a row, and
// it needs no statement journal, since the caller undoes a failed write.
namespace syncline::sqlite {
namespace {

// Runs the statement once for each `rows_each` rows, whose cells are its parameters.
std::uint64_t run_for_each(Connection& connection, const std::string& text, Rows rows, size_t rows_each) {
  Statement statement(connection, text);
  std::uint64_t matched = 0;
  for (size_t first = 0; first < rows.size(); first += rows_each) {
    const std::span<const Value> cells = rows.slice(first, rows_each).cells;
    for (size_t i = 0; i < cells.size(); ++i) statement.bind(i, cells[i]);
    matched += statement.run();
  }
  return matched;
}

std::uint64_t insert(Connection& connection, const Destination& destination, Rows rows) {
  std::string columns = connection.quote_all(destination.columns);
  std::string tuple = sql::joined(destination.columns, ",", [](const Column&) { return "?"; });
  if (destination.marks) {
    columns += fmt::format(", {}", kSyncedAt);
    tuple += "," + connection.now();
  }
  const auto insert_by = [&](size_t rows_each, Rows part) -> std::uint64_t {
    if (part.size() == 0) return 0;
    const std::string text =
        fmt::format("INSERT OR FAIL INTO {} ({}) VALUES ({})", connection.quote_table(destination.table->name), columns,
                    fmt::join(std::vector(rows_each, tuple), "),("));
    return run_for_each(connection, text, part, rows_each);
  };
  const size_t rows_each = rows.size() < 500 ? 1 : std::clamp<size_t>(256 / rows.width, 1, 32);
  const size_t even = rows.size() - rows.size() % rows_each;
  const std::uint64_t stored = insert_by(rows_each, rows.slice(0, even));
  return stored + insert_by(1, rows.slice(even, rows.size() - even));
}

}  // namespace

std::uint64_t change_rows(Connection& connection, const Destination& destination, Operation operation, Rows rows) {
  if (operation == Operation::Insert) return insert(connection, destination, rows);
  if (destination.key.empty()) {
    return run_for_each(connection,
                        fmt::format("DELETE FROM {} WHERE {} = ?", connection.quote_table(destination.table->name),
                                    rowid_name(*destination.table)),
                        rows, 1);
  }
  const sql::ChangeClauses change(connection, destination, operation,
                                  [](size_t cell) { return fmt::format("?{}", cell + 1); });
  return run_for_each(connection, change.statement("UPDATE OR FAIL"), rows, 1);
}

}  // namespace syncline::sqlite
