#include "drivers/postgres/reader.h"

#include <fmt/format.h>

#include "base/error.h"
#include "data/bucket.h"
#include "data/text_form.h"
#include "drivers/postgres/wire.h"
#include "drivers/sql/clauses.h"

namespace syncline::postgres {
namespace {

std::string expression(const Connection& connection, const Column& column) {
  std::string name = connection.quote(column.name);
  const std::string& base = column.type.base;
  if (is_converted_by_server(column.type)) {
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

std::string expressions(const Connection& connection, const std::vector<Column>& columns) {
  return sql::joined(columns, ", ", [&](const Column& column) { return expression(connection, column); });
}

// textsend gives text in the client's encoding, which is what a read delivers.
std::string bucket_of(const Connection& connection, const std::vector<Column>& columns) {
  const std::string bytes = sql::joined(columns, " || ','::bytea || ", [&](const Column& column) {
    const std::string name = connection.quote(column.name);
    return column.type.kind == Kind::Bytes ? name : fmt::format("textsend(rtrim(concat({})))", name);
  });
  return fmt::format("('x' || encode(substr(sha256({}), 1, 2), 'hex'))::bit(16)::int", bytes);
}

std::string bucket_condition(const Connection& connection, const ReadRequest& request) {
  const sql::BucketMap map(request.spans);
  return fmt::format("get_byte({}::bytea, {} >> {}) = 1",
                     connection.literal(Value::of_blob(map.bytes), Type::of(Kind::Bytes)),
                     bucket_of(connection, request.bucket_columns), map.shift);
}

// One cell of each key, as an array of text.
std::string key_array(const Connection& connection, const ReadRequest& request, size_t cell) {
  std::string array = "{";
  Buffer scratch;
  for (size_t row = 0; row < request.keys.size(); ++row) {
    array += row > 0 ? ",\"" : "\"";
    for (const char c : text_form(request.keys[row][cell], request.key_columns[cell].type, scratch))
      array.append(c == '"' || c == '\\' ? 1 : 0, '\\') += c;
    array += '"';
  }
  return connection.text_literal(array + "}");
}

// Numbers that lie close together are read as one stretch of the index. The subquery hides the others' number from the
// planner.
std::string integer_key_condition(const Connection& connection, const ReadRequest& request) {
  std::vector<std::int64_t> numbers;
  numbers.reserve(request.keys.size());
  for (const Value& key : request.keys.cells) numbers.push_back(key.integer());
  const auto [lowest, highest] = std::ranges::minmax(numbers);
  const std::string column = connection.quote(request.key_columns[0].name);
  const std::string array = fmt::format("'{{{}}}'::int8[]", fmt::join(numbers, ","));
  const auto gaps = static_cast<std::uint64_t>(highest) - static_cast<std::uint64_t>(lowest);
  if (gaps >= 3 * numbers.size()) return fmt::format("{} = ANY ((SELECT {})::int8[])", column, array);
  std::string between = fmt::format("{} BETWEEN '{}'::int8 AND '{}'::int8", column, lowest, highest);
  return gaps + 1 == numbers.size() && std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end()
             ? between
             : fmt::format("{} AND {} + 0::int8 = ANY ({})", between, column, array);
}

// With an index, each key is looked up: the planner would often rather scan the table, and do so for every batch.
std::string select_by_key(const Connection& connection, const ReadRequest& request, const std::string& select) {
  const Column& first = request.key_columns[0];
  const std::string lock = request.locks ? " FOR UPDATE OF " + connection.quote(request.table->name.name) : "";
  if (request.keys.width == 1 && first.type.kind == Kind::Integer && first.type.min < 0 &&
      request.table->has_index_starting_with(first.name) && std::ranges::all_of(request.keys.cells, &Value::is_integer))
    return select + " AND " + integer_key_condition(connection, request) + lock;
  std::vector<std::string> arrays;
  std::vector<std::string> names;
  std::vector<std::string> cells;
  for (const Column& column : request.key_columns) {
    arrays.push_back(key_array(connection, request, arrays.size()) + "::text[]");
    names.push_back(sql::stage_column(names.size()));
    cells.push_back(names.back() + "::" + column.type.native);
  }
  const std::string keys =
      fmt::format("unnest({}) _syncline_keys({})", fmt::join(arrays, ", "), fmt::join(names, ", "));
  const std::string columns = connection.quote_all(request.key_columns);
  const auto leads = [&](const Column& column) { return request.table->has_index_starting_with(column.name); };
  if (std::ranges::none_of(request.key_columns, leads))
    return fmt::format("{} AND ({}) IN (SELECT {} FROM {}){}", select, columns, fmt::join(cells, ", "), keys, lock);
  return fmt::format("SELECT _syncline_rows.* FROM {}, LATERAL ({} AND ({}) = ({}) OFFSET 0{}) _syncline_rows", keys,
                     select, columns, fmt::join(cells, ", "), lock);
}

void copy_rows(Connection& connection, const std::string& select, const ReadRequest& request, const BatchSink& sink) {
  std::vector<Codec> codecs;
  codecs.reserve(request.columns.size() + 1);
  for (const Column& column : request.columns) codecs.push_back(codec_of(column.type));
  if (request.with_locator) codecs.push_back(Codec::Text);
  Batch batch(codecs.size());
  connection.copy_out(fmt::format("COPY ({}) TO STDOUT (FORMAT binary)", select), [&](std::string_view message) {
    decode_tuple(message, codecs, batch);
    if (batch.used_bytes() < request.batch_bytes) return;
    sink(batch);
    batch.reset(codecs.size());
  });
  if (!batch.empty()) sink(batch);
}

std::string select_statement(const Connection& connection, const ReadRequest& request) {
  std::string list = expressions(connection, request.columns);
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
  if (!request.key_columns.empty()) return select_by_key(connection, request, select);
  if (request.locks) return select + " FOR UPDATE";
  if (!request.bucket_columns.empty()) return select + " AND " + bucket_condition(connection, request) + order;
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
  copy_rows(connection, select_statement(connection, request), request, sink);
}

void read_derived(Connection& connection, const std::vector<Column>& columns, const std::string& from,
                  size_t batch_bytes, const BatchSink& sink) {
  copy_rows(connection, fmt::format("SELECT {} FROM {}", expressions(connection, columns), from),
            {.columns = columns, .batch_bytes = batch_bytes}, sink);
}

// It hashes the bytes that a read would deliver. A type's own hash takes 1.0 and 1.00, or 1 and 2^32, as equal.
sql::CensusSql census_sql(const Connection& connection, const CensusRequest& request) {
  const auto hash = [&](const std::vector<Column>& columns) {
    return fmt::format("(hash_array_extended(ARRAY[record_send(ROW({}))], 0) >> 2)", expressions(connection, columns));
  };
  const ReadRequest& rows = request.rows;
  sql::CensusSql parts{.telling_hash = hash(request.telling),
                       .whole_hash = hash(rows.columns),
                       .from = from_clause(connection, *rows.table),
                       .condition = "true"};
  if (!rows.bucket_columns.empty()) {
    parts.range = fmt::format("{} >> {}", bucket_of(connection, rows.bucket_columns), request.shift - kBucketShift);
    if (!rows.spans.empty()) parts.condition = bucket_condition(connection, rows);
    return parts;
  }
  const std::string column = connection.quote(rows.span_column);
  parts.range = fmt::format("{}::int8 >> {}", column, request.shift);
  if (!rows.spans.empty()) parts.condition = sql::spans_condition(column, rows.spans, false);
  return parts;
}

void in_passing(Connection& connection, const std::string& before, const std::function<void()>& work) {
  constexpr auto kUnlock = "ROLLBACK TO SAVEPOINT reading";
  if (!connection.in_transaction()) {
    connection.transact([&] { connection.enclose(before, "", work); });
    return;
  }
  try {
    connection.enclose(before, kUnlock, work);
  } catch (...) {
    try {
      connection.execute(kUnlock);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error is the cause
    }
    throw;
  }
}

}  // namespace syncline::postgres
