#include "drivers/mysql/reader.h"

#include <fmt/core.h>
#include <mysql.h>

#include <array>

#include "base/clock.h"
#include "data/bucket.h"
#include "data/temporal.h"
#include "drivers/mysql/fields.h"
#include "drivers/sql/clauses.h"

namespace syncline::mysql {
namespace {

// Where the library puts one column of the current row. A longer string is fetched straight into the batch.
struct Slot {
  union {
    std::int64_t integer = 0;
    float single;
    double real;
    MYSQL_TIME time;
    std::array<char, 1024> bytes;
  };
  unsigned long size = 0;
  my_bool is_null = 0;
};

enum_field_types buffer_type(const Type& type) {
  switch (type.kind) {
    case Kind::Integer: return MYSQL_TYPE_LONGLONG;
    case Kind::Float: return type.single ? MYSQL_TYPE_FLOAT : MYSQL_TYPE_DOUBLE;
    case Kind::Date: return MYSQL_TYPE_DATE;
    case Kind::Duration: return MYSQL_TYPE_TIME;
    case Kind::Timestamp:
    case Kind::TimestampTz: return MYSQL_TYPE_DATETIME;
    default: return MYSQL_TYPE_BLOB;
  }
}

Value value_of_time(const MYSQL_TIME& time, const Type& type, Arena& arena) {
  const std::int64_t micros =
      temporal::micros_of(time.hour, time.minute, time.second, static_cast<std::int64_t>(time.second_part));
  if (type.kind == Kind::Duration) return Value::of_integer(time.neg != 0 ? -micros : micros);
  return value_of_date({time.year, time.month, time.day}, micros, type, arena);
}

class Cursor {
 public:
  Cursor(Connection& connection, const std::string& select, std::vector<Type> types)
      : connection_(connection),
        types_(std::move(types)),
        slots_(types_.size()),
        binds_(types_.size()),
        statement_(mysql_stmt_init(connection.handle()), mysql_stmt_close) {
    for (size_t i = 0; i < types_.size(); ++i) {
      binds_[i].buffer_type = buffer_type(types_[i]);
      binds_[i].buffer = &slots_[i].bytes;
      binds_[i].buffer_length = sizeof slots_[i].bytes;
      binds_[i].length = &slots_[i].size;
      binds_[i].is_null = &slots_[i].is_null;
      binds_[i].is_unsigned = types_[i].min >= 0 ? 1 : 0;
    }
    connection.catch_up();
    if (mariadb_stmt_execute_direct(statement_.get(), select.data(), select.size()) != 0 ||
        mysql_stmt_bind_result(statement_.get(), binds_.data()) != 0) {
      fail();
    }
  }

  // Reading on keeps the snapshot for other tables. If much is left, a new connection is quicker.
  ~Cursor() {
    const Stopwatch watch;
    while (!ended_ && advance()) {
      if (watch.seconds() > 1) connection_.cut();
    }
  }
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;

  bool fetch(Batch& batch) {
    if (!advance()) {
      if (status_ != MYSQL_NO_DATA) fail();
      return false;
    }
    const std::span<Value> row = batch.add_row();
    for (size_t i = 0; i < row.size(); ++i) {
      if (slots_[i].is_null == 0) row[i] = value(i, batch.arena());
    }
    return true;
  }

 private:
  bool advance() {
    status_ = mysql_stmt_fetch(statement_.get());
    ended_ = status_ != 0 && status_ != MYSQL_DATA_TRUNCATED;
    return !ended_;
  }

  Value value(size_t column, Arena& arena) {
    const Slot& slot = slots_[column];
    const Type& type = types_[column];
    switch (binds_[column].buffer_type) {
      case MYSQL_TYPE_LONGLONG:
        if (slot.integer >= 0 || !type.unsigned_64) return Value::of_integer(slot.integer);
        return Value::of_text(arena.keep(std::to_string(static_cast<std::uint64_t>(slot.integer))));
      case MYSQL_TYPE_FLOAT: return Value::of_real(slot.single);
      case MYSQL_TYPE_DOUBLE: return Value::of_real(slot.real);
      case MYSQL_TYPE_BLOB: return value_of_field(bytes(column, arena), type, arena);
      default: return value_of_time(slot.time, type, arena);
    }
  }

  std::string_view bytes(size_t column, Arena& arena) {
    const Slot& slot = slots_[column];
    if (slot.size <= slot.bytes.size()) return arena.keep({slot.bytes.data(), slot.size});
    MYSQL_BIND whole{};
    whole.buffer_type = MYSQL_TYPE_BLOB;
    whole.buffer = arena.allocate(slot.size);
    whole.buffer_length = slot.size;
    if (mysql_stmt_fetch_column(statement_.get(), &whole, column, 0) != 0) fail();
    return {static_cast<const char*>(whole.buffer), whole.buffer_length};
  }

  [[noreturn]] void fail() const {
    MYSQL_STMT* statement = statement_.get();
    if (mysql_stmt_errno(statement) == 0) connection_.fail();  // an error among the rows is left with the connection
    connection_.fail(mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement), mysql_stmt_error(statement));
  }

  Connection& connection_;
  std::vector<Type> types_;
  std::vector<Slot> slots_;
  std::vector<MYSQL_BIND> binds_;
  std::unique_ptr<MYSQL_STMT, my_bool (*)(MYSQL_STMT*)> statement_;
  int status_ = 0;
  bool ended_ = false;
};

// The server turns a byte that its character set does not define into a question mark. Such a value is asked for as it
// is stored, behind a byte that UTF-8 never has.
std::string expression(const Connection& connection, const Column& column) {
  std::string name = connection.quote(column.name);
  if (!column.type.lossy_text) return name;
  if (column.type.kind == Kind::Bytes) return fmt::format("CAST({} AS BINARY)", name);
  const auto marks_in = [](const std::string& text) {
    return fmt::format("CHAR_LENGTH({0}) - CHAR_LENGTH(REPLACE({0}, '?', ''))", text);
  };
  const std::string converted = fmt::format("CONVERT({} USING utf8mb4)", name);
  return fmt::format("IF({} = {}, CAST({} AS BINARY), CONCAT(x'ff', CAST({} AS BINARY)))", marks_in(name),
                     marks_in(converted), converted, name);
}

// What tells any two values of a column apart. As text, a FLOAT has six digits and a DOUBLE may lose its last, so what
// the text misses goes in too.
std::string exact_form(const Connection& connection, const Column& column) {
  std::string name = connection.quote(column.name);
  if (column.type.kind != Kind::Float) return name;
  return fmt::format("CONCAT({0} + 0e0, ' ', {0} / 2e0, ' ', {0} / 2e0 - CONCAT({0} / 2e0))", name);
}

std::string row_hash(const Connection& connection, const std::vector<Column>& columns) {
  const auto cell = [&](const Column& column) {
    const Type& type = column.type;
    std::string form = exact_form(connection, column);
    const bool plain =
        type.kind == Kind::Integer || type.kind == Kind::Decimal || type.kind == Kind::Float || type.is_dated();
    if (!plain) {
      // Together, long values could pass max_allowed_packet and make the whole NULL.
      form = fmt::format(fmt::runtime(type.length == Type::kUnlimited && type.labels.empty()
                                          ? "SHA2({0}, 256)"
                                          : "CONCAT(LENGTH({0}), ':', CAST({0} AS BINARY))"),
                         form);
    }
    return column.nullable ? fmt::format("IFNULL({}, '')", form) : form;
  };
  return fmt::format("CAST(CONV(LEFT(SHA2(CONCAT_WS(',', {}), 256), 15), 16, 10) AS UNSIGNED)",
                     sql::joined(columns, ", ", cell));
}

std::string bucket_of(const Connection& connection, const std::vector<Column>& columns) {
  const auto cell = [&](const Column& column) {
    const char* form = column.type.kind == Kind::Integer ? "{} + 0" : "RTRIM(CONVERT({} USING utf8mb4))";
    return "CAST(" +
           fmt::format(fmt::runtime(column.type.kind == Kind::Bytes ? "{}" : form), connection.quote(column.name)) +
           " AS BINARY)";
  };
  return fmt::format("CONV(LEFT(SHA2(CONCAT_WS(',', {}), 256), 4), 16, 10)", sql::joined(columns, ", ", cell));
}

std::string place_condition(const Connection& connection, const ReadRequest& request) {
  if (request.spans.empty()) return "1 = 1";
  if (request.bucket_columns.empty()) {
    return sql::spans_condition(connection.quote(request.span_column), request.spans,
                                request.table->column(request.span_column)->nullable);
  }
  const sql::BucketMap map(request.spans);
  return fmt::format("ORD(SUBSTRING({}, ({} >> {}) + 1, 1)) = 1",
                     connection.literal(Value::of_blob(map.bytes), Type::of(Kind::Bytes)),
                     bucket_of(connection, request.bucket_columns), map.shift);
}

// Rows gather in the batch over several statements.
void fetch_all(Connection& connection, const std::string& select, const std::vector<Column>& columns, Batch& batch,
               size_t batch_bytes, const BatchSink& sink) {
  std::vector<Type> types;
  types.reserve(columns.size());
  for (const Column& column : columns) types.push_back(column.type);
  Cursor cursor(connection, select, std::move(types));
  while (cursor.fetch(batch)) {
    if (batch.used_bytes() < batch_bytes) continue;
    sink(batch);
    batch.reset(columns.size());
  }
}

}  // namespace

std::string locator_expression(const Connection& connection, const Table& table) {
  const auto hash = [&](const Column& column) {
    return fmt::format("IFNULL(SHA2({}, 256), '')", exact_form(connection, column));
  };
  return fmt::format("SHA2(CONCAT_WS(',', {}), 256)", sql::joined(table.columns, ", ", hash));
}

sql::CensusSql census_sql(const Connection& connection, const CensusRequest& request) {
  const ReadRequest& rows = request.rows;
  sql::CensusSql parts{.telling_hash = row_hash(connection, request.telling),
                       .whole_hash = row_hash(connection, rows.columns),
                       .from = connection.quote_table(rows.table->name),
                       .condition = place_condition(connection, rows)};
  if (!rows.bucket_columns.empty()) {
    parts.range = fmt::format("{} >> {}", bucket_of(connection, rows.bucket_columns), request.shift - kBucketShift);
    return parts;
  }
  // A shift takes its number as unsigned.
  const std::string column = connection.quote(rows.span_column);
  parts.range = fmt::format(fmt::runtime(rows.table->column(rows.span_column)->type.unsigned_64
                                             ? "LEAST({0} >> {1}, 9223372036854775807 >> {1})"
                                             : "IF({0} < 0, ~(~{0} >> {1}), {0} >> {1})"),
                            column, request.shift);
  return parts;
}

void read_select(Connection& connection, const std::string& select, const std::vector<Column>& columns,
                 size_t batch_bytes, const BatchSink& sink) {
  Batch batch(columns.size());
  fetch_all(connection, select, columns, batch, batch_bytes, sink);
  if (!batch.empty()) sink(batch);
}

void read_rows(Connection& connection, const ReadRequest& request, const BatchSink& sink) {
  // From 1,000 values on, MariaDB turns a list into a subquery.
  constexpr size_t kMostKeys = 999;
  std::vector<Column> columns = request.columns;
  std::string select =
      "SELECT " + sql::joined(columns, ", ", [&](const Column& c) { return expression(connection, c); });
  if (request.with_locator) {
    select += ", " + locator_expression(connection, *request.table);
    columns.emplace_back();
  }
  select += fmt::format(" FROM {} WHERE {} AND ", connection.quote_table(request.table->name),
                        sql::filter_condition(request.filter));
  const std::string lock = request.locks ? " FOR UPDATE" : "";
  if (request.key_columns.empty()) {  // InnoDB gives it in key order
    read_select(connection, select + place_condition(connection, request) + lock, columns, request.batch_bytes, sink);
    return;
  }
  Batch batch(columns.size());
  for (size_t first = 0; first < request.keys.size(); first += kMostKeys) {
    const Rows keys = request.keys.slice(first, std::min(kMostKeys, request.keys.size() - first));
    fetch_all(connection, select + sql::key_condition(connection, request.key_columns, keys) + lock, columns, batch,
              request.batch_bytes, sink);
  }
  if (!batch.empty()) sink(batch);
}

}  // namespace syncline::mysql
