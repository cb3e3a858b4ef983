#include "drivers/sql/sql_target.h"

#include <fmt/format.h>

#include <atomic>

#include "base/error.h"
#include "data/conversion.h"
#include "data/temporal.h"
#include "drivers/sql/clauses.h"

namespace syncline::sql {

// If the server has not come to this savepoint, the way back must not lead to an earlier one of its name.
void in_savepoint(Session& session, const std::function<void()>& work) {
  static std::atomic<std::uint64_t> count = 0;
  const std::string name = fmt::format("syncline_{}", ++count);
  session.defer(fmt::format("SAVEPOINT {}", name));
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Refused && error.kind() != ErrorKind::Failed) throw;
    try {
      session.execute(fmt::format("ROLLBACK TO SAVEPOINT {0}; RELEASE SAVEPOINT {0}", name));
    } catch (const Error& second) {
      // The transaction is gone, so the caller must not go on as after a refusal.
      throw Error(second.kind(), error.what(), error.hint(), error.code());
    }
    throw;
  }
  session.defer(fmt::format("RELEASE SAVEPOINT {}", name));
}

void SqlTarget::write(const Destination& destination, Operation operation, Rows rows) {
  in_savepoint(session(), [&] {
    // A trigger or rule can swallow a row without an error, and that must not pass as success.
    if (change(destination, operation, rows) < rows.size()) {
      throw Error(ErrorKind::Refused, "the target did not take the change; a trigger or rule may have dropped it");
    }
  });
}

std::uint64_t SqlTarget::erase_marked(const Table& table, std::int64_t marked_before) {
  std::string condition = "IS NOT NULL";
  if (marked_before != temporal::kInfinity) {
    const Type& type = table.column(kDeletedAt)->type;
    Arena arena;
    Value time = Value::of_integer(marked_before);
    Conversion(Type::of(Kind::TimestampTz), type).apply(time, arena);
    condition = "<= " + session().literal(time, type);
  }
  return session().execute(
      fmt::format("DELETE FROM {} WHERE {} {}", session().quote_table(table.name), kDeletedAt, condition));
}

void SqlTarget::erase(const TableName& table, const std::string& filter) {
  session().execute(fmt::format("DELETE FROM {} WHERE {}", session().quote_table(table), filter));
}

bool SqlTarget::holds_rows(const TableName& table, const std::string& filter) {
  return !session()
              .query(fmt::format("SELECT 1 FROM {} WHERE {} LIMIT 1", session().quote_table(table),
                                 filter.empty() ? "1 = 1" : filter))
              .empty();
}

std::optional<std::string> SqlTarget::key_filter(const std::vector<Column>& columns, Rows keys) const {
  const auto inexact = [](const Value& value) {
    return value.is_real() || (value.is_text() && value.bytes().find('\0') != std::string_view::npos);
  };
  if (std::ranges::any_of(keys.cells, inexact)) return std::nullopt;
  return key_condition(session(), columns, keys);
}

std::string SqlTarget::orphan_filter(const Reference& reference) const {
  const ForeignKey& key = reference.key;
  std::vector<std::string> present;
  std::vector<std::string> matches;
  for (size_t i = 0; i < key.columns.size(); ++i) {
    const std::string column = session().quote(reference.child.name) + "." + session().quote(key.columns[i]);
    present.push_back(column + " IS NOT NULL");
    matches.push_back(fmt::format("_syncline_parent.{} = {}", session().quote(key.parent_columns[i]), column));
  }
  return fmt::format("{} AND NOT EXISTS (SELECT 1 FROM {} _syncline_parent WHERE {})", fmt::join(present, " AND "),
                     session().quote_table(key.parent), fmt::join(matches, " AND "));
}

}  // namespace syncline::sql
