#include "drivers/postgres/reader.h"

#include <fmt/format.h>

#include "drivers/postgres/wire.h"
#include "drivers/sql/clauses.h"

namespace syncline::postgres {
namespace {

std::string expression(const Connection& connection, const Column& column) {
  std::string name = connection.quote(column.name);
  const std::string& base = column.type.base;
  if (column.type.kind == Kind::Json && base.ends_with("[]")) {
    // As strings, JSON elements keep their null apart from SQL's.
    if (base.starts_with("json")) name += "::text[]";
    if (base == "money[]") name += "::numeric[]";
    return fmt::format("to_json({})", name);
  }
  if (codec_of(column.type) != Codec::None) return name;
  // concat uses the type's output function, where a cast to text may do something else. IS NULL would also be true of
  // a composite whose members are all NULL.
  return fmt::format("CASE WHEN num_nulls({0}) = 0 THEN concat({0}) END", name);
}

std::string select_statement(const Connection& connection, const ReadRequest& request) {
  std::string list = sql::joined(request.columns, ", ", [&](const Column& c) { return expression(connection, c); });
  if (request.with_locator) list += fmt::format(", {}", kLocator);
  const std::string select = fmt::format("SELECT {} FROM {} WHERE {}", list, from_clause(connection, *request.table),
                                         sql::filter_condition(request.filter));
  const Index* key = request.table->natural_key();
  const std::string order = request.in_key_order && key != nullptr
                                ? " ORDER BY " + sql::joined(key->columns, ", ",
                                                             [&](const auto& name) {
                                                               return connection.quote(request.table->name.name) + "." +
                                                                      connection.quote(name);
                                                             })
                                : "";
  if (request.spans.empty()) return select + (request.part.empty() ? "" : " AND " + request.part) + order;

  const std::string column = connection.quote(request.span_column);
  const bool nullable = request.table->column(request.span_column)->nullable;
  const auto alone = [&](Span span) {
    return fmt::format("({} AND {}{})", select, sql::span_condition(column, span, nullable), order);
  };
  // One subquery serves all closed spans by the index. A list of ORs could become one slow scan.
  std::vector<std::string> selects;
  std::vector<std::int64_t> firsts;
  std::vector<std::int64_t> lasts;
  for (const Span span : request.spans) {
    if (span.first == Span::kLowest || span.last == Span::kHighest || request.spans.size() == 1) {
      selects.push_back(alone(span));
    } else {
      firsts.push_back(span.first);
      lasts.push_back(span.last);
    }
  }
  if (!firsts.empty()) {
    selects.push_back(fmt::format(
        "SELECT _syncline_rows.* FROM unnest('{{{}}}'::int8[], '{{{}}}'::int8[]) _syncline_spans(_syncline_first, "
        "_syncline_last), LATERAL ({} AND {} BETWEEN _syncline_first AND _syncline_last OFFSET 0) _syncline_rows",
        fmt::join(firsts, ","), fmt::join(lasts, ","), select, column));
  }
  return fmt::to_string(fmt::join(selects, " UNION ALL "));
}

}  // namespace

std::string from_clause(const Connection& connection, const Table& table) {
  return (table.partitioned ? "" : "ONLY ") + connection.quote_table(table.name);
}

void read_rows(Connection& connection, const ReadRequest& request, const BatchSink& sink) {
  std::vector<Codec> codecs;
  codecs.reserve(request.columns.size() + 1);
  for (const Column& column : request.columns) codecs.push_back(codec_of(column.type));
  if (request.with_locator) codecs.push_back(Codec::Text);

  Batch batch(codecs.size());
  const std::string select = select_statement(connection, request);
  connection.copy_out(fmt::format("COPY ({}) TO STDOUT (FORMAT binary)", select), [&](std::string_view message) {
    decode_tuple(message, codecs, batch);
    if (batch.used_bytes() < request.batch_bytes) return;
    sink(batch);
    batch.reset(codecs.size());
  });
  if (!batch.empty()) sink(batch);
}

}  // namespace syncline::postgres
