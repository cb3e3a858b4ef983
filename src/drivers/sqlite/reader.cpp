#include "drivers/sqlite/reader.h"

#include <fmt/format.h>

#include "base/error.h"
#include "drivers/sql/clauses.h"

namespace syncline::sqlite {
namespace {

// Collects rows into batches for the sink.
class Gatherer {
 public:
  Gatherer(const ReadRequest& request, const BatchSink& sink)
      : limit_bytes_(request.batch_bytes),
        width_(request.columns.size() + (request.with_locator ? 1 : 0)),
        sink_(sink),
        batch_(width_) {}

  // Takes rows until the batch is full, and then gives true, or until there are no more.
  bool fill(Statement& select) {
    while (select.step()) {
      const std::span<Value> row = batch_.add_row();
      for (size_t i = 0; i < width_; ++i) row[i] = select.column(i, batch_.arena());
      if (batch_.used_bytes() >= limit_bytes_) return true;
    }
    select.reset();
    return false;
  }

  void drain(Statement& select) {
    while (fill(select)) deliver();
  }

  void deliver() {
    if (!batch_.empty()) sink_(batch_);
    batch_.reset(width_);
  }

  [[nodiscard]] size_t width() const { return width_; }

 private:
  size_t limit_bytes_;
  size_t width_;
  const BatchSink& sink_;
  Batch batch_;
};

std::vector<std::string> span_conditions(const Connection& connection, const ReadRequest& request) {
  const std::string filter = sql::filter_condition(request.filter);
  if (request.spans.empty() || request.span_column.empty()) return {filter};
  const bool nullable = request.table->column(request.span_column)->nullable;
  std::vector<std::string> conditions;
  conditions.reserve(request.spans.size());
  for (const Span span : request.spans) {
    conditions.push_back(sql::span_condition(connection.quote(request.span_column), span, nullable) + " AND " + filter);
  }
  return conditions;
}

// Reads the rows that meet `condition` in the order of `keys`, starting anew after the last key for each batch.
void read_pages(Connection& connection, const ReadRequest& request, const std::string& condition,
                const std::vector<std::string>& keys, const std::vector<std::string>& collations, Gatherer& gatherer) {
  std::vector<std::string> order;
  std::vector<std::string> parameters;
  for (size_t i = 0; i < keys.size(); ++i) {
    order.push_back(keys[i] + " COLLATE " + collations[i]);
    parameters.push_back("? COLLATE " + collations[i]);
  }
  // Of two lower bounds, SQLite seeks to the one that is written first.
  const auto select = [&](const std::string& after) {
    return fmt::format("SELECT {}, {} FROM {} WHERE {}{} ORDER BY {}", connection.quote_all(request.columns),
                       fmt::join(keys, ", "), connection.quote_table(request.table->name), after, condition,
                       fmt::join(order, ", "));
  };
  Statement first(connection, select(""));
  if (!gatherer.fill(first)) return;
  Statement next(connection,
                 select(fmt::format("({}) > ({}) AND ", fmt::join(keys, ", "), fmt::join(parameters, ", "))));
  Batch last(keys.size());
  Statement* current = &first;
  do {
    Batch reached(keys.size());
    const std::span<Value> key = reached.add_row();
    for (size_t i = 0; i < keys.size(); ++i) key[i] = current->column(gatherer.width() + i, reached.arena());
    current->reset();
    last = std::move(reached);
    gatherer.deliver();
    for (size_t i = 0; i < keys.size(); ++i) next.bind(i, last[0][i]);
    current = &next;
  } while (gatherer.fill(next));
}

// For what cannot be read by key, such as a view: the lock lasts only as long as the copy takes.
void read_copy(Connection& connection, const ReadRequest& request, const std::string& condition, Gatherer& gatherer) {
  connection.execute(fmt::format(
      "DROP TABLE IF EXISTS temp.{0}; CREATE TEMP TABLE {0} ({1}); INSERT INTO temp.{0} SELECT {1} FROM {2} WHERE {3}",
      sql::kStage, connection.quote_all(request.columns), connection.quote_table(request.table->name), condition));
  Statement select(connection, fmt::format("SELECT * FROM temp.{}", sql::kStage));
  gatherer.drain(select);
}

}  // namespace

void read_rows(Connection& connection, const ReadRequest& request, const BatchSink& sink) {
  const Index* key = request.table->natural_key();
  const std::string list =
      connection.quote_all(request.columns) + (request.with_locator ? ", " + rowid_name(*request.table) : "");
  const std::string order =
      request.in_key_order && key != nullptr ? " ORDER BY " + connection.quote_all(key->columns) : "";
  Gatherer gatherer(request, sink);
  const std::string by_key = sql::joined(
      request.key_columns, "", [&](const Column& column) { return connection.quote(column.name) + " = ? AND "; });
  for (const std::string& condition : span_conditions(connection, request)) {
    Statement select(connection, fmt::format("SELECT {} FROM {} WHERE {}{}{}", list,
                                             connection.quote_table(request.table->name), by_key, condition, order));
    if (by_key.empty()) gatherer.drain(select);
    for (size_t row = 0; row < request.keys.size(); ++row) {
      for (size_t i = 0; i < request.keys.width; ++i) select.bind(i, request.keys[row][i]);
      gatherer.drain(select);
    }
  }
  gatherer.deliver();
}

void read_in_short_steps(Connection& connection, const ReadRequest& request, const Relation& relation,
                         const BatchSink& sink) {
  const auto schema_version = [&] { return connection.query("PRAGMA schema_version"); };
  const sql::TextRows version = schema_version();
  const Table& table = *request.table;
  std::vector<std::string> keys;
  std::string has_null = "0";  // a primary key may, and such a key is neither before nor after another
  for (size_t i = 0; i < relation.key_collations.size(); ++i) {
    const Column& column = *table.column(table.natural_key()->columns[i]);
    keys.push_back(connection.quote(column.name));
    if (column.nullable) has_null += " OR " + keys.back() + " IS NULL";
  }
  Gatherer gatherer(request, sink);
  for (const std::string& span : span_conditions(connection, request)) {
    if (!keys.empty()) {
      read_pages(connection, request, fmt::format("{} AND NOT ({})", span, has_null), keys, relation.key_collations,
                 gatherer);
      if (has_null == "0") continue;
    }
    const std::string rest = keys.empty() ? span : fmt::format("{} AND ({})", span, has_null);
    if (relation.rowid.empty()) {
      read_copy(connection, request, rest, gatherer);
    } else {
      read_pages(connection, request, rest, {relation.rowid}, {"BINARY"}, gatherer);
    }
  }
  // VACUUM may have renumbered rowids, or a migration replaced the table.
  if (schema_version() != version) throw Error(ErrorKind::Transient, "the source's schema changed during the read");
  gatherer.deliver();
}

void read_as_stored(Connection& connection, const ReadRequest& request, const Relation& relation,
                    const std::function<bool()>& is_unwritten, const BatchSink& sink) {
  const auto check = [&] {
    if (!is_unwritten()) throw Error(ErrorKind::Transient, "the source was written after a long rest");
  };
  read_in_short_steps(connection, request, {.rowid = relation.rowid}, [&](Batch& batch) {
    check();
    sink(batch);
  });
  check();
}

}  // namespace syncline::sqlite
