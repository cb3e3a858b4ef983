#include "drivers/odbc/connection.h"

#include <fmt/core.h>

#include <array>
#include <clocale>

#include "base/error.h"
#include "base/strings.h"
#include "data/text_form.h"

namespace syncline::odbc {
namespace {

constexpr size_t kMostValueBytes = size_t{1} << 31U;
constexpr SQLULEN kLoginSeconds = 20;

template <SQLSMALLINT type>
Handle allocate(SQLHANDLE parent) {
  SQLHANDLE handle = nullptr;
  if (!SQL_SUCCEEDED(api().SQLAllocHandle(type, parent, &handle)))
    throw Error(ErrorKind::Transient, "the ODBC driver gives no handle");
  return {handle, [](void* own) {
            if (type == SQL_HANDLE_DBC) {
              api().SQLEndTran(type, own, SQL_ROLLBACK);
              api().SQLDisconnect(own);
            }
            api().SQLFreeHandle(type, own);
          }};
}

template <size_t size>
std::string text_in(const std::array<SQLWCHAR, size>& units) {
  return to_utf8(
      {reinterpret_cast<const char*>(units.data()), sizeof(SQLWCHAR) * (std::ranges::find(units, 0) - units.begin())});
}

std::string parameter(const Address& address, std::string_view name) {
  const auto found =
      std::ranges::find(address.parameters, lowercase(name), [](const auto& entry) { return lowercase(entry.first); });
  return found == address.parameters.end() ? "" : found->second;
}

Secrets secrets_of(const Address& address) {
  std::vector<std::string> values;
  for (const auto& [name, value] : address.parameters) {
    if (names_secret(name)) values.push_back(value.starts_with('{') ? value.substr(1, value.size() - 2) : value);
  }
  return Secrets(values);
}

}  // namespace

// Only a connection tells what a DSN stands for, and its options need another.
Connection::Connection(const Address& address, Cancellation& cancellation)
    : cancellation_(cancellation),
      secrets_(secrets_of(address)),
      dialect_(&dialect_of(parameter(address, "driver"))),
      environment_(allocate<SQL_HANDLE_ENV>(nullptr)),
      handle_(nullptr, nullptr) {
  api().SQLSetEnvAttr(environment_.get(), SQL_ATTR_ODBC_VERSION, as_attribute(SQL_OV_ODBC3), 0);
  connect(address);
  const Dialect& real = dialect_of(text_info(SQL_DBMS_NAME));
  if (std::exchange(dialect_, &real)->options != real.options) connect(address);
  quote_ = trimmed(text_info(SQL_IDENTIFIER_QUOTE_CHAR));
  for (const std::string_view statement : split(real.session, ';')) Statement(*this).run(std::string(statement));
  for (const sql::TextRow& row : ask(real.refusal_query)) throw Error(ErrorKind::Usage, row[0]);
  for (const sql::TextRow& row : ask(real.schema_query)) default_schema_ = row[0];
  has_snapshots_ = !real.snapshots.empty() && (real.snapshots_query.empty() || !ask(real.snapshots_query).empty());
  if (!has_snapshots_) return;
  execute(std::string(real.snapshots));
  check(api().SQLSetConnectAttrW(handle_.get(), SQL_ATTR_AUTOCOMMIT, as_attribute(SQL_AUTOCOMMIT_OFF), 0),
        SQL_HANDLE_DBC, handle_.get());
}

void Connection::end_transaction() {
  if (has_snapshots_)
    check(api().SQLEndTran(SQL_HANDLE_DBC, handle_.get(), SQL_ROLLBACK), SQL_HANDLE_DBC, handle_.get());
}

void Connection::connect(const Address& address) {
  std::string text;
  for (const auto& [name, value] : address.parameters) text += fmt::format("{}={};", name, value);
  for (const std::string_view option : split(dialect_->options, ';')) {
    if (parameter(address, option.substr(0, option.find('='))).empty()) text.append(option) += ';';
  }
  // For a driver without wide functions, the manager turns all text into the encoding that the locale has now.
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const std::unique_ptr<std::remove_pointer_t<locale_t>, locale_t (*)(locale_t)> former(uselocale(utf8), uselocale);
  handle_ = allocate<SQL_HANDLE_DBC>(environment_.get());
  api().SQLSetConnectAttrW(handle_.get(), SQL_ATTR_LOGIN_TIMEOUT, as_attribute(kLoginSeconds), 0);
  check(api().SQLDriverConnectW(handle_.get(), nullptr, Wide(text).get(), SQL_NTS, nullptr, 0, nullptr,
                                SQL_DRIVER_NOPROMPT),
        SQL_HANDLE_DBC, handle_.get());
}

void Connection::check(SQLRETURN result, SQLSMALLINT type, SQLHANDLE handle) const {
  if (SQL_SUCCEEDED(result) || result == SQL_NO_DATA) return;
  std::array<SQLWCHAR, 6> state_units{};
  std::array<SQLWCHAR, 1024> message{};
  SQLINTEGER native = 0;
  SQLSMALLINT length = 0;
  api().SQLGetDiagRecW(type, handle, 1, state_units.data(), &native, message.data(), message.size() - 1, &length);
  cancellation_.check();
  const std::string state = text_in(state_units);
  const auto is = [&](std::string_view start) { return state.starts_with(start); };
  const bool is_missing = is("IM002") || (is("01000") && type == SQL_HANDLE_DBC);
  throw Error(std::ranges::any_of(split("08 40 57P HYT", ' '), is) ? ErrorKind::Transient : ErrorKind::Failed,
              secrets_.for_log(std::string(trimmed(text_in(message)))),
              is_missing ? "odbcinst -q -d lists the drivers that are installed, and odbcinst -q -s the DSNs." : "",
              state);
}

std::string Connection::text_info(SQLUSMALLINT what) const {
  std::array<SQLWCHAR, 256> units{};
  SQLSMALLINT length = 0;
  api().SQLGetInfoW(handle_.get(), what, units.data(), sizeof units - sizeof(SQLWCHAR), &length);
  return text_in(units);
}

SQLUINTEGER Connection::number_info(SQLUSMALLINT what) const {
  SQLUINTEGER number = 0;
  api().SQLGetInfoW(handle_.get(), what, &number, sizeof number, nullptr);
  return number;
}

std::uint64_t Connection::execute(const std::string& statements) {
  Statement(*this).run(statements);
  return 0;
}

sql::TextRows Connection::query(const std::string& statement) {
  const Statement running(*this);
  running.run(statement);
  return running.rows();
}

std::string Connection::quote(std::string_view name) const {
  return quote_.empty() ? std::string(name) : enclosed(name, quote_[0]);
}

std::string Connection::quote_table(const TableName& table) const {
  const std::string& schema = table.schema.empty() ? default_schema_ : table.schema;
  return schema.empty() ? quote(table.name) : quote(schema) + "." + quote(table.name);
}

std::string Connection::literal(const Value& value, const Type& type) const {
  Buffer scratch;
  return value.is_null() ? "NULL" : enclosed(text_form(value, type, scratch), '\'');
}

Statement::Statement(Connection& connection)
    : connection_(connection),
      handle_(allocate<SQL_HANDLE_STMT>(connection.handle_.get())),
      hook_(connection.cancellation_, [this] { api().SQLCancel(handle()); }) {}

bool Statement::check(SQLRETURN result) const {
  connection_.check(result, SQL_HANDLE_STMT, handle());
  return result != SQL_NO_DATA;
}

void Statement::run(const std::string& text) const {
  api().SQLSetStmtAttrW(handle(), SQL_ATTR_NOSCAN, as_attribute(SQL_NOSCAN_ON), 0);
  check(api().SQLExecDirectW(handle(), Wide(text).get(), SQL_NTS));
}

bool Statement::get(size_t column, SQLSMALLINT c_type, Buffer& bytes) const {
  bytes.clear();
  const size_t terminator = terminator_of(c_type);
  for (size_t room = 4096; bytes.size() < kMostValueBytes;) {
    SQLLEN left = 0;
    char* at = bytes.room(room + terminator);
    if (!check(api().SQLGetData(handle(), column + 1, c_type, at, static_cast<SQLLEN>(room + terminator), &left)))
      return true;
    if (left == SQL_NULL_DATA) return false;
    const bool is_last = left != SQL_NO_TOTAL && std::cmp_less_equal(left, room);
    bytes.end_at(at + (is_last ? left : room));
    if (is_last) return true;
    room = left == SQL_NO_TOTAL ? 2 * room : left - room;
  }
  throw Error(ErrorKind::Failed, "a value is larger than 2 GB");
}

sql::TextRows Statement::rows() const {
  SQLSMALLINT width = 0;
  check(api().SQLNumResultCols(handle(), &width));
  sql::TextRows rows;
  Buffer bytes;
  while (width > 0 && check(api().SQLFetch(handle()))) {
    sql::TextRow& row = rows.emplace_back();
    for (int column = 0; column < width; ++column)
      row.push_back(get(column, SQL_C_WCHAR, bytes) ? to_utf8(bytes.view()) : "");
  }
  return rows;
}

}  // namespace syncline::odbc
