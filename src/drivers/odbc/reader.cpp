#include "drivers/odbc/reader.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/strings.h"
#include "data/conversion.h"
#include "data/decimal.h"
#include "drivers/records/spellings.h"
#include "drivers/sql/clauses.h"

namespace syncline::odbc {
namespace {

constexpr size_t kArrayBytes = size_t{2} << 20U;
constexpr size_t kMostArrayRows = 1024;
constexpr size_t kMostSlotBytes = 16'384;
constexpr size_t kUnboundedSlotBytes = 1024;

// A driver gives each value of SQLite the type that its column was declared with, and only 15 digits of a real.
constexpr auto kTagged =
    "CASE typeof({0}) WHEN 'integer' THEN 'i' || {0} WHEN 'real' THEN 'r' || printf('%!.20e', {0}) "
    "WHEN 'text' THEN 't' || hex({0}) WHEN 'blob' THEN 'b' || hex({0}) END";

// How one column is fetched, and its place in the array.
class Slot {
 public:
  Slot(const Column& column, const Dialect& dialect) : column_(column), from_text_(Type::of(Kind::Text), column.type) {
    const Type& type = column.type;
    const bool is_text = type.kind == Kind::Text || type.kind == Kind::Json || type.kind == Kind::Other;
    if (type.loose) {
      is_long = true;
    } else if (type.kind == Kind::Boolean || (type.kind == Kind::Integer && !type.unsigned_64)) {
      c_type = SQL_C_SBIGINT;
    } else if (type.kind == Kind::Float) {
      c_type = SQL_C_DOUBLE;
    } else if (is_text || type.kind == Kind::Bytes) {
      c_type = is_text && !dialect.has_utf8_bytes ? SQL_C_WCHAR : SQL_C_BINARY;
      is_long = type.length == Type::kUnlimited || std::cmp_greater(type.length * 4, kMostSlotBytes);
      width = is_long ? kUnboundedSlotBytes : type.length * 4 + 4;
    } else {
      is_long = type.kind == Kind::Bits || (type.kind == Kind::Decimal && type.precision > 100);
    }
    if (c_type == SQL_C_SBIGINT || c_type == SQL_C_DOUBLE) width = 8;
  }

  [[nodiscard]] const Column& column() const { return column_; }

  // Empty if it is no value of the column's type.
  std::optional<Value> value_of(std::string_view bytes, Arena& arena) {
    const char* at = bytes.data();
    switch (c_type) {
      case SQL_C_SBIGINT: return Value::of_integer(take_raw<std::int64_t>(at));
      case SQL_C_DOUBLE: {
        const auto real = take_raw<double>(at);
        return Value::of_real(column_.type.single ? static_cast<float>(real) : real);
      }
      case SQL_C_BINARY:
        return Value::of_bytes(column_.type.kind == Kind::Bytes ? Value::Tag::Blob : Value::Tag::Text,
                               arena.keep(bytes));
      case SQL_C_WCHAR: {
        const std::optional<std::string_view> text = to_utf8(bytes, arena);
        return text ? std::optional(Value::of_text(*text)) : std::nullopt;
      }
      default: return column_.type.loose ? untag(bytes, arena) : parse(bytes, arena);
    }
  }

  SQLSMALLINT c_type = SQL_C_CHAR;
  size_t width = 128;
  bool is_long = false;  // a value may not fit
  std::vector<char> values;
  std::vector<SQLLEN> sizes;

 private:
  static std::optional<Value> untag(std::string_view text, Arena& arena) {
    const std::string_view rest = text.substr(std::min<size_t>(text.size(), 1));
    if (const auto number = text.starts_with('i') ? parse_number<std::int64_t>(rest) : std::nullopt)
      return Value::of_integer(*number);
    if (const auto real = text.starts_with('r') ? parse_number<double>(rest) : std::nullopt)
      return Value::of_real(*real);
    const std::optional<std::string> bytes = from_hex(rest);
    if (!bytes) return std::nullopt;
    return Value::of_bytes(text.starts_with('t') ? Value::Tag::Text : Value::Tag::Blob, arena.keep(*bytes));
  }

  std::optional<Value> parse(std::string_view text, Arena& arena) {
    const Type& type = column_.type;
    if (type.kind == Kind::Decimal && !Decimal::is_special(text)) {
      const auto number = records::parse_spelled_number(text, '.', true, scratch_);
      if (!number || number->has_groups) return std::nullopt;
      text = number->plain;
    }
    Value value = Value::of_text(type.kind == Kind::Uuid ? arena.keep(lowercase(text)) : arena.keep(text));
    if (type.kind == Kind::Decimal || type.kind == Kind::Interval || from_text_.apply(value, arena) == nullptr ||
        type.odd_dates)
      return value;
    return std::nullopt;
  }

  const Column& column_;
  Conversion from_text_;
  Buffer scratch_;
};

std::string select_list(const Connection& connection, const ReadRequest& request) {
  return sql::joined(request.columns, ", ", [&](const Column& column) {
    const Dialect::Rule* rule = connection.dialect().rule_for(column.type.base);
    const std::string_view form = rule == nullptr ? "{}" : rule->select;
    return fmt::format(fmt::runtime(column.type.loose ? kTagged : form), connection.quote(column.name));
  });
}

std::string from_where(const Connection& connection, const ReadRequest& request) {
  std::string text =
      fmt::format(" FROM {} WHERE {}", connection.from_clause(*request.table), sql::filter_condition(request.filter));
  if (!request.span_column.empty() && !request.spans.empty()) {
    text += " AND " + sql::spans_condition(connection.quote(request.span_column), request.spans,
                                           request.table->column(request.span_column)->nullable);
  }
  if (!request.key_columns.empty()) text += " AND " + sql::key_condition(connection, request.key_columns, request.keys);
  return text;
}

class RowReader {
 public:
  RowReader(Connection& connection, const ReadRequest& request, const std::string& from, const BatchSink& sink)
      : request_(request), sink_(sink), batch_(request.columns.size()), statement_(connection) {
    for (const Column& column : request.columns) slots_.emplace_back(column, connection.dialect());
    constexpr SQLUINTEGER kFromArrays = SQL_GD_BLOCK | SQL_GD_BOUND;
    gets_from_arrays_ = connection.dialect().trusts_positions &&
                        (connection.number_info(SQL_GETDATA_EXTENSIONS) & kFromArrays) == kFromArrays;
    if (gets_from_arrays_ || std::ranges::none_of(slots_, &Slot::is_long)) bind();
    statement_.run("SELECT " + select_list(connection, request) + from);
  }

  void run() {
    while (statement_.check(api().SQLFetch(statement_.handle()))) {
      for (size_t row = 0; row < fetched_; ++row) add_row(row);
    }
    deliver();
  }

 private:
  void bind() {
    size_t row_bytes = sizeof(SQLUSMALLINT);
    for (const Slot& slot : slots_) row_bytes += slot.width;
    const size_t rows = std::clamp<size_t>(kArrayBytes / row_bytes, 1, kMostArrayRows);
    states_.resize(rows);
    SQLHSTMT handle = statement_.handle();
    api().SQLSetStmtAttrW(handle, SQL_ATTR_ROW_ARRAY_SIZE, as_attribute(rows), 0);
    statement_.check(api().SQLSetStmtAttrW(handle, SQL_ATTR_ROWS_FETCHED_PTR, &fetched_, 0));
    statement_.check(api().SQLSetStmtAttrW(handle, SQL_ATTR_ROW_STATUS_PTR, states_.data(), 0));
    for (size_t i = 0; i < slots_.size(); ++i) {
      Slot& slot = slots_[i];
      slot.values.resize(rows * slot.width);
      slot.sizes.resize(rows);
      statement_.check(api().SQLBindCol(handle, i + 1, slot.c_type, slot.values.data(), static_cast<SQLLEN>(slot.width),
                                        slot.sizes.data()));
    }
  }

  // Empty for NULL.
  std::optional<std::string_view> bytes_of(size_t row, size_t column) {
    const Slot& slot = slots_[column];
    if (!states_.empty()) {
      const SQLLEN size = slot.sizes[row];
      if (size == SQL_NULL_DATA) return std::nullopt;
      if (size != SQL_NO_TOTAL && size + terminator_of(slot.c_type) <= slot.width)
        return std::string_view(&slot.values[row * slot.width], size);
      if (!gets_from_arrays_)
        throw Error(ErrorKind::Failed,
                    fmt::format("a value of {} is longer than the driver's catalogue allows", slot.column().name));
      statement_.check(api().SQLSetPos(statement_.handle(), row + 1, SQL_POSITION, SQL_LOCK_NO_CHANGE));
    }
    return statement_.get(column, slot.c_type, long_value_) ? std::optional(long_value_.view()) : std::nullopt;
  }

  void add_row(size_t row) {
    // One bad row of an array gives only a warning.
    if (!states_.empty() && states_[row] == SQL_ROW_ERROR) statement_.check(SQL_ERROR);
    const std::span<Value> cells = batch_.add_row();
    for (size_t column = 0; column < cells.size(); ++column) {
      const std::optional<std::string_view> bytes = bytes_of(row, column);
      const std::optional<Value> value = bytes ? slots_[column].value_of(*bytes, batch_.arena()) : Value();
      if (value) cells[column] = *value;
      if (value || (!batch_.remarks().empty() && batch_.remarks().back().row + 1 == batch_.size())) continue;
      const Column& own = slots_[column].column();
      std::string text = slots_[column].c_type == SQL_C_CHAR && is_utf8(*bytes) ? std::string(*bytes) : "";
      if (text.empty()) append_hex(text, *bytes);
      batch_.remarks().push_back({.row = batch_.size() - 1,
                                  .has_bad_value = true,
                                  .cause = fmt::format("the driver gave no {} for column {}", own.type.base, own.name),
                                  .text = std::move(text)});
    }
    if (batch_.used_bytes() >= request_.batch_bytes) deliver();
  }

  void deliver() {
    if (!batch_.empty()) sink_(batch_);
    batch_.reset(slots_.size());
  }

  const ReadRequest& request_;
  const BatchSink& sink_;
  std::vector<Slot> slots_;
  std::vector<SQLUSMALLINT> states_;  // empty if rows are fetched one by one
  SQLULEN fetched_ = 1;
  bool gets_from_arrays_ = false;
  Buffer long_value_;
  Batch batch_;
  Statement statement_;  // it goes before what it writes to
};

bool has_snapshot(Connection& connection, const TableName& table) {
  return !connection
              .query(fmt::format("SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {} "
                                 "AND ENGINE = 'InnoDB'",
                                 table.schema.empty() ? "DATABASE()" : connection.text_literal(table.schema),
                                 connection.text_literal(table.name)))
              .empty();
}

// The bounds stay in the server, so each is a value of the column exactly.
void read_in_pages(Connection& connection, const ReadRequest& request, const std::string& key, const BatchSink& sink) {
  constexpr size_t kPageBytes = size_t{8} << 20U;
  const std::string all = from_where(connection, request);
  size_t bytes = 0;
  const BatchSink counting = [&](Batch& batch) {
    bytes += batch.used_bytes();
    sink(batch);
  };
  std::string rest = all;
  for (size_t rows = 16;; rows = std::clamp<size_t>(rows * kPageBytes / (std::exchange(bytes, 0) + 1), 1, 16 * rows)) {
    connection.execute("SET @high = NULL");
    // As a subquery of SET, it would lock the rows.
    connection.execute(fmt::format("SELECT {0} INTO @high{1} ORDER BY {0} LIMIT 1 OFFSET {2}", key, rest, rows));
    if (connection.query("SELECT 1 FROM DUAL WHERE @high IS NOT NULL").empty()) break;
    RowReader(connection, request, fmt::format("{} AND {} <= @high", rest, key), counting).run();
    connection.execute("SET @low = @high");
    rest = fmt::format("{} AND {} > @low", all, key);
  }
  RowReader(connection, request, rest, sink).run();
}

}  // namespace

void read_rows(Connection& connection, const ReadRequest& request, const BatchSink& sink) {
  const Dialect& dialect = connection.dialect();
  const Index* key = request.table->natural_key();
  const Column* first = key == nullptr ? nullptr : request.table->column(key->columns[0]);
  if (dialect.holds_results && request.key_columns.empty() && first != nullptr &&
      dialect.rule_for(first->type.base) == nullptr && has_snapshot(connection, request.table->name)) {
    read_in_pages(connection, request, connection.quote(first->name), sink);
  } else {
    RowReader(connection, request, from_where(connection, request), sink).run();
  }
}

}  // namespace syncline::odbc
