#include "drivers/mysql/connection.h"

#include <errmsg.h>
#include <fmt/core.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "drivers/mysql/errors.h"
#include "drivers/mysql/fields.h"
#include "drivers/mysql/options.h"
#include "drivers/mysql/types.h"

namespace syncline::mysql {
namespace {

// Each of these can be set for the whole server in a way that would change values, cut a result short, or end a long
// copy. Zero and impossible dates are let in because another MySQL may hold them.
constexpr auto kSettings =
    "SET NAMES utf8mb4; SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,"
    "ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION', sql_select_limit = 18446744073709551615, sql_big_selects = 1,"
    " sql_safe_updates = 0, sql_auto_is_null = 0, sql_notes = 1, sql_quote_show_create = 1, autocommit = 1,"
    " completion_type = 0, foreign_key_checks = 1, unique_checks = 1, net_write_timeout = 86400, net_read_timeout = "
    "86400, wait_timeout = 86400,"
    " innodb_lock_wait_timeout = 10, ";
constexpr auto kMariadbSettings =
    "max_statement_time = 0, idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0";
constexpr auto kMysqlSettings = "max_execution_time = 0, information_schema_stats_expiry = 0";

MYSQL* new_handle() {
  [[maybe_unused]] static const int started = mysql_library_init(0, nullptr, nullptr);
  return mysql_init(nullptr);
}

void set_tls(MYSQL* handle, const Options& options) {
  const my_bool no = 0;  // from Connector/C 3.4 on, the default is to verify, which also demands TLS
  if (options.tls < TlsMode::VerifyCa) mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &no);
  if (options.tls == TlsMode::Disabled) return;
  const my_bool yes = 1;
  mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &yes);
  if (options.tls == TlsMode::VerifyIdentity) mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &yes);
  const auto pass = [&](mysql_option option, const char* name) {
    if (const char* value = options.find(name)) mysql_options(handle, option, value);
  };
  pass(MYSQL_OPT_SSL_CERT, "ssl-cert");
  pass(MYSQL_OPT_SSL_KEY, "ssl-key");
  pass(MARIADB_OPT_TLS_VERSION, "tls-version");
  if (options.tls < TlsMode::VerifyCa) return;
  if (options.tls == TlsMode::VerifyCa && options.find("ssl-ca") == nullptr && options.find("ssl-capath") == nullptr) {
    throw Error(ErrorKind::Usage, "ssl-mode VERIFY_CA needs ssl-ca or ssl-capath");
  }
  pass(MYSQL_OPT_SSL_CA, "ssl-ca");
  pass(MYSQL_OPT_SSL_CAPATH, "ssl-capath");
  pass(MYSQL_OPT_SSL_CRL, "ssl-crl");
}

}  // namespace

int Connection::Upload::read(char* out, size_t room) {
  try {
    while (sent == buffer.size() && more) {
      buffer.clear();
      sent = 0;
      more = (*produce)(buffer);
    }
  } catch (...) {
    failure = std::current_exception();
    return -1;
  }
  const size_t size = buffer.view().copy(out, room, sent);
  sent += size;
  return static_cast<int>(size);
}

Connection::Connection(const Address& address, Cancellation& cancellation, unsigned silence_seconds)
    : cancellation_(cancellation), handle_(new_handle(), mysql_close) {
  if (silence_seconds > 0) mysql_options(handle(), MYSQL_OPT_READ_TIMEOUT, &silence_seconds);
  connect(Options::resolve(address));
  const auto socket = mysql_get_socket(handle());
  // The library turns keepalives on, with the system's two hours before the first. A Unix socket ignores these.
  for (const auto& [option, value] : {std::pair(TCP_KEEPIDLE, 30), {TCP_KEEPINTVL, 10}, {TCP_KEEPCNT, 6}})
    ::setsockopt(socket, IPPROTO_TCP, option, &value, sizeof value);
  hook_.emplace(cancellation, [socket] { ::shutdown(socket, SHUT_RDWR); });
  learn_facts();
  if (address.tunnel_port != 0) facts_.identity.address = address.canonical();
}

void Connection::connect(const Options& options) {
  const auto number = [&](const char* name, unsigned otherwise) {
    return options.find(name) == nullptr ? otherwise : static_cast<unsigned>(std::stoul(options.find(name)));
  };
  const unsigned timeout_seconds = number("connect-timeout", 20);
  const unsigned on = 1;
  const unsigned tcp = MYSQL_PROTOCOL_TCP;
  const unsigned long largest_packet = 1UL << 30U;
  mysql_options(handle(), MYSQL_OPT_CONNECT_TIMEOUT, &timeout_seconds);
  mysql_options(handle(), MYSQL_OPT_MAX_ALLOWED_PACKET, &largest_packet);
  mysql_options(handle(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_options(handle(), MYSQL_OPT_LOCAL_INFILE, &on);
  if (const char* protocol = options.find("protocol"); protocol != nullptr && lowercase(protocol) == "tcp") {
    mysql_options(handle(), MYSQL_OPT_PROTOCOL, &tcp);
  }
  mysql_set_local_infile_handler(
      handle(),
      [](void** state, const char* /*path*/, void* upload) {
        *state = upload;
        return static_cast<Upload*>(upload)->produce == nullptr ? 1 : 0;
      },
      [](void* upload, char* out, unsigned room) { return static_cast<Upload*>(upload)->read(out, room); },
      [](void* /*upload*/) {},
      [](void* /*upload*/, char* message, unsigned room) {
        *fmt::format_to_n(message, room - 1, "the server asked for a local file, which Syncline never sends").out =
            '\0';
        return CR_UNKNOWN_ERROR;
      },
      &upload_);
  set_tls(handle(), options);
  if (mysql_real_connect(handle(), options.find("host"), options.find("user"), options.find("password"),
                         options.find("database"), number("port", 0), options.find("socket"),
                         CLIENT_MULTI_STATEMENTS | CLIENT_FOUND_ROWS) == nullptr) {
    fail();
  }
  if (options.tls >= TlsMode::Required && mysql_get_ssl_cipher(handle()) == nullptr) {
    throw Error(ErrorKind::Failed, "TLS is required, but the server does not offer it",
                "Set up TLS, or lower ssl-mode.");
  }
  facts_.database = options.find("database");
  facts_.identity.address = handle()->unix_socket != nullptr
                                ? fmt::format("mysql:///{}?socket={}", facts_.database, handle()->unix_socket)
                                : fmt::format("mysql://{}:{}/{}", handle()->host, handle()->port, facts_.database);
}

void Connection::learn_facts() {
  const bool mariadb = mariadb_connection(handle()) != 0;
  facts_.engine = mariadb ? kMariadb : kMysql;
  // The end of a version 1 UUID stands for the machine.
  const sql::TextRow row =
      query(fmt::format("{}{}; SELECT CURRENT_USER(), @@max_allowed_packet, @@local_infile, @@lower_case_table_names, "
                        "{}, DATABASE(),"
                        " RIGHT(UUID(), 12), @@log_bin AND @@binlog_format = 'STATEMENT'",
                        kSettings, mariadb ? kMariadbSettings : kMysqlSettings,
                        mariadb ? "CONCAT_WS(':', @@hostname, @@port, @@datadir)" : "@@server_uuid"))
          .at(0);
  const size_t at = row[0].rfind('@');
  facts_.account = text_literal(row[0].substr(0, at)) + "@" + text_literal(row[0].substr(at + 1));
  facts_.max_packet_bytes = std::stoull(row[1]);
  facts_.takes_uploads = row[2] == "1";
  facts_.folds_table_names = row[3] != "0";
  facts_.identity.database = fmt::format("mysql:{}:{}", row[4], row[5]);
  facts_.logs_statements = row[7] == "1";
  facts_.identity.instance = row[6];
  facts_.identity.default_schema = row[5];
}

void Connection::fail(unsigned code, const char* sqlstate, const char* message) const {
  cancellation_.check();
  throw server_error(code, sqlstate, message);
}

void Connection::fail() const { fail(mysql_errno(handle()), mysql_sqlstate(handle()), mysql_error(handle())); }

bool Connection::in_transaction() const {
  return !deferred_.empty() || (handle()->server_status & SERVER_STATUS_IN_TRANS) != 0;
}

void Connection::defer(const std::string& statements) {
  if (in_transaction() && deferred_.size() + statements.size() < most_joined_bytes()) {
    deferred_.append(statements) += ';';
  } else {
    execute(statements);
  }
}

void Connection::post(const std::string& statement) {
  catch_up();
  if (mysql_send_query(handle(), statement.data(), statement.size()) != 0) fail();
  has_posted_ = true;
}

void Connection::catch_up() {
  take_posted_answer();
  if (!deferred_.empty()) execute("DO 0");
}

void Connection::take_posted_answer() {
  if (!std::exchange(has_posted_, false) || mysql_read_query_result(handle()) == 0) return;
  cut();  // another answer may be on its way
  fail();
}

// A failed statement leaves the transaction open, so the connection must go.
void Connection::send_with_deferred(const std::string& statements) {
  const std::string text = std::exchange(deferred_, "").append(sql::kDivider) + statements;
  bool is_fine = mysql_real_query(handle(), text.data(), text.size()) == 0;
  while (is_fine) {
    const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result(mysql_store_result(handle()), mysql_free_result);
    const bool is_divider = result && mysql_fetch_field_direct(result.get(), 0)->name == sql::kDividerColumn;
    is_fine = mysql_next_result(handle()) == 0;
    if (is_divider && !is_fine) fail();
    if (is_divider) return;
  }
  const Error error = server_error(mysql_errno(handle()), mysql_sqlstate(handle()), mysql_error(handle()));
  cut();
  cancellation_.check();
  throw Error(error.kind() == ErrorKind::Refused ? ErrorKind::Failed : error.kind(), error.what(), error.hint(),
              error.code());
}

void Connection::cut() { ::shutdown(mysql_get_socket(handle()), SHUT_RDWR); }

sql::TextRows Connection::run(const std::string& statements, std::uint64_t& matched, bool& warned) {
  cancellation_.check();
  if (statements.size() + 2 > facts_.max_packet_bytes && facts_.max_packet_bytes > 0) {
    throw Error(ErrorKind::Refused, "it is larger than the server's max_allowed_packet");
  }
  if (!deferred_.empty()) take_posted_answer();
  if (deferred_.size() + statements.size() > most_joined_bytes() && !deferred_.empty()) {
    send_with_deferred("DO 0");
  }
  if (!deferred_.empty()) {
    send_with_deferred(statements);
  } else {
    if (mysql_send_query(handle(), statements.data(), statements.size()) != 0) fail();
    take_posted_answer();
    if (mysql_read_query_result(handle()) != 0) fail();
  }
  sql::TextRows rows;
  int next = 0;
  for (; next == 0; next = mysql_next_result(handle())) {
    const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result(mysql_store_result(handle()), mysql_free_result);
    warned = warned || mysql_warning_count(handle()) > 0;
    if (!result) {
      if (mysql_field_count(handle()) != 0) fail();
      matched += mysql_affected_rows(handle());
      continue;
    }
    rows.clear();
    while (MYSQL_ROW fields = mysql_fetch_row(result.get())) {
      const unsigned long* sizes = mysql_fetch_lengths(result.get());
      sql::TextRow& row = rows.emplace_back(mysql_num_fields(result.get()));
      for (size_t i = 0; i < row.size(); ++i) {
        if (fields[i] != nullptr) row[i].assign(fields[i], sizes[i]);
      }
    }
  }
  if (next > 0) fail();
  return rows;
}

std::uint64_t Connection::execute(const std::string& statements) {
  std::uint64_t matched = 0;
  bool warned = false;
  run(statements, matched, warned);
  return matched;
}

sql::TextRows Connection::query(const std::string& statement) {
  std::uint64_t matched = 0;
  bool warned = false;
  return run(statement, matched, warned);
}

std::uint64_t Connection::execute_exactly(const std::string& statements) {
  std::uint64_t matched = 0;
  bool warned = false;
  run(statements, matched, warned);
  if (!warned) return matched;
  const sql::TextRows warnings = query("SHOW WARNINGS");
  for (const sql::TextRow& warning : warnings) {
    if (std::stoi(warning[1]) != ER_BINLOG_UNSAFE_STATEMENT)
      throw Error(ErrorKind::Refused, warning[2], "", warning[1]);
  }
  // Only the last statement's warnings can be shown.
  if (warnings.empty()) throw Error(ErrorKind::Refused, "the server gave a warning");
  return matched;
}

std::uint64_t Connection::upload(const std::string& statement, const std::function<bool(Buffer&)>& produce) {
  upload_ = {.produce = &produce};
  try {
    const std::uint64_t stored = execute_exactly(statement);
    upload_ = {};
    return stored;
  } catch (const Error&) {
    if (const std::exception_ptr failure = std::exchange(upload_, {}).failure) std::rethrow_exception(failure);
    throw;
  }
}

std::string Connection::quote(std::string_view name) const { return enclosed(name, '`'); }

std::string Connection::literal(const Value& value, const Type& type) const {
  if (value.is_null()) return "NULL";
  Buffer scratch;
  const std::string_view field = field_form(value, type, scratch);
  // A quoted number would be compared as a double.
  if (type.kind == Kind::Integer || type.kind == Kind::Decimal) return std::string(field);
  if (type.kind == Kind::Float) return fmt::format("{}{}", field, field.find('e') == std::string::npos ? "e0" : "");
  if (type.kind == Kind::Bits) return fmt::format("b'{}'", value.bytes());
  std::string out = value.tag() == Value::Tag::Blob ? "_binary'" : "'";
  for (const char c : field) {
    if (c == '\'' || c == '\\' || c == '\0') out += '\\';
    out += c == '\0' ? '0' : c;
  }
  return out + "'";
}

}  // namespace syncline::mysql
