#include "drivers/mysql/reader.h"

#include <fmt/core.h>
#include <mysql.h>

#include <array>

#include "base/clock.h"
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
  // Year 0 is not 1 BC here: it has no leap day, and mostly means "no year".
  if (const auto days = temporal::days_of(time.year, time.month, time.day); days && time.year > 0) {
    return Value::of_integer(type.kind == Kind::Date ? *days : *days * temporal::kMicrosPerDay + micros);
  }
  std::string text = fmt::format("{:04}-{:02}-{:02}", time.year, time.month, time.day);
  if (type.kind != Kind::Date) {
    std::array<char, temporal::kMaxTextSize> clock{};
    text.append(" ").append(clock.data(), temporal::write_time(clock.data(), micros));
  }
  return Value::of_text(arena.keep(text));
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
    if (mysql_stmt_prepare(statement_.get(), select.data(), select.size()) != 0 ||
        mysql_stmt_execute(statement_.get()) != 0 || mysql_stmt_bind_result(statement_.get(), binds_.data()) != 0) {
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

std::string select_statement(const Connection& connection, const ReadRequest& request) {
  std::string select =
      "SELECT " + sql::joined(request.columns, ", ", [&](const Column& c) { return expression(connection, c); });
  if (request.with_locator) select += ", " + locator_expression(connection, *request.table);
  select += " FROM " + connection.quote_table(request.table->name) + " WHERE " + sql::filter_condition(request.filter);
  if (request.spans.empty()) return select;  // InnoDB gives it in key order
  const std::string column = connection.quote(request.span_column);
  const bool nullable = request.table->column(request.span_column)->nullable;
  return select + " AND (" +
         sql::joined(request.spans, " OR ", [&](Span span) { return sql::span_condition(column, span, nullable); }) +
         ")";
}

}  // namespace

std::string locator_expression(const Connection& connection, const Table& table) {
  const auto hash = [&](const Column& column) {
    const std::string name = connection.quote(column.name);
    // As text, a FLOAT has six digits and a DOUBLE may lose its last, so what the text misses goes in too.
    return fmt::format(
        "IFNULL(SHA2({}, 256), '')",
        column.type.kind != Kind::Float
            ? name
            : fmt::format("CONCAT({0} + 0e0, ' ', {0} / 2e0, ' ', {0} / 2e0 - CONCAT({0} / 2e0))", name));
  };
  return fmt::format("SHA2(CONCAT_WS(',', {}), 256)", sql::joined(table.columns, ", ", hash));
}

void read_rows(Connection& connection, const ReadRequest& request, const BatchSink& sink) {
  std::vector<Type> types;
  types.reserve(request.columns.size() + 1);
  for (const Column& column : request.columns) types.push_back(column.type);
  if (request.with_locator) types.push_back(Type::of(Kind::Text));
  const size_t width = types.size();
  Cursor cursor(connection, select_statement(connection, request), std::move(types));
  Batch batch(width);
  while (cursor.fetch(batch)) {
    if (batch.used_bytes() < request.batch_bytes) continue;
    sink(batch);
    batch.reset(width);
  }
  if (!batch.empty()) sink(batch);
}

}  // namespace syncline::mysql
