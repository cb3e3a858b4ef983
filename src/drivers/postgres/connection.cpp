#include "drivers/postgres/connection.h"

#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>
#include <sys/socket.h>

#include <thread>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "base/strings.h"
#include "data/text_form.h"
#include "drivers/postgres/errors.h"
#include "drivers/sql/clauses.h"

namespace syncline::postgres {
namespace {

using Owned = std::unique_ptr<char, void (*)(void*)>;

constexpr size_t kBurstBytes = size_t{256} << 10U;

}  // namespace

Connection::Connection(const Address& address, Cancellation& cancellation)
    : cancellation_(cancellation), handle_(dial(address, false)), settings_(settings_for(handle_.get())) {
  hook_.emplace(cancellation, [socket = PQsocket(handle_.get())] { ::shutdown(socket, SHUT_RDWR); });
  facts_.version = PQserverVersion(handle_.get());
  if (facts_.version < 120000) throw Error(ErrorKind::Failed, "PostgreSQL 12 or later is needed");
  // In another encoding, one character can make the server refuse a whole message.
  const char* encoding = PQparameterStatus(handle_.get(), "server_encoding");
  may_defer_ = encoding != nullptr && std::string_view(encoding) == "UTF8";
  learn_facts();
  if (address.tunnel_port != 0) facts_.identity.address = address.canonical();
}

void Connection::learn_facts() {
  const sql::TextRow row = query(
      "SELECT current_schema(), current_user, pg_backend_pid(), has_database_privilege(d.oid, 'TEMP'), d.oid,"
      " CASE WHEN NOT pg_is_in_recovery() THEN pg_postmaster_start_time() END,"
      " has_function_privilege('pg_control_system()', 'EXECUTE')"
      " FROM pg_database d WHERE datname = current_database()")[0];
  facts_.default_schema = row[0];
  facts_.user = row[1];
  facts_.pooled = row[2] != std::to_string(PQbackendPID(handle_.get()));  // a pooler makes up its own number
  facts_.may_stage = row[3] == "t";
  const std::string address =
      fmt::format("postgres://{}:{}/{}", PQhost(handle_.get()), PQport(handle_.get()), PQdb(handle_.get()));
  const std::string cluster =
      row[6] == "t" ? query("SELECT system_identifier FROM pg_control_system()")[0][0] : address;
  facts_.identity = {.address = address,
                     .database = fmt::format("postgres:{}:{}", cluster, row[4]),
                     .instance = row[5],
                     .default_schema = row[0]};
}

void Connection::fail(const pg_result* result) {
  cancellation_.check();
  if (result != nullptr && PQresultErrorField(result, PG_DIAG_SQLSTATE) != nullptr) throw server_error(result);
  const std::string message = first_line(PQerrorMessage(handle_.get()));
  throw Error(ErrorKind::Transient, "the connection to PostgreSQL was lost: " + message);
}

void Connection::send(const std::string& statements) {
  cancellation_.check();
  std::string text = std::exchange(deferred_, "") + before_;
  is_before_divider_ = !text.empty();
  if (is_before_divider_) text.append(sql::kDivider).append(statements).append("\n;" + (before_.empty() ? "" : after_));
  if (PQsendQuery(handle_.get(), (is_before_divider_ ? text : statements).c_str()) == 0) fail(nullptr);
}

Connection::Result Connection::receive(std::uint64_t* matched) {
  Result last(nullptr, PQclear);
  Result failure(nullptr, PQclear);
  while (Result result{PQgetResult(handle_.get()), PQclear}) {
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) return result;
    if (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE) {
      if (!failure) failure = std::move(result);
      continue;
    }
    if (is_before_divider_) {
      is_before_divider_ = PQnfields(result.get()) != 1 || PQfname(result.get(), 0) != sql::kDividerColumn;
      continue;
    }
    if (matched != nullptr) *matched += parse_number<std::uint64_t>(PQcmdTuples(result.get())).value_or(0);
    if (!last || status == PGRES_TUPLES_OK) last = std::move(result);
  }
  if (failure && is_before_divider_ && PQresultErrorField(failure.get(), PG_DIAG_SQLSTATE) != nullptr) {
    const Error error = server_error(failure.get());
    if (error.kind() == ErrorKind::Refused) throw Error(ErrorKind::Failed, error.what(), error.hint(), error.code());
  }
  if (failure || !last) fail(failure.get());
  return last;
}

Connection::Result Connection::run(const std::string& statements, std::uint64_t* matched) {
  if (in_transaction()) {
    send(statements);
    return receive(matched);
  }
  try {
    send("BEGIN ISOLATION LEVEL READ COMMITTED;" + settings_ + statements + ";COMMIT");
    return receive(matched);
  } catch (...) {
    abandon();
    throw;
  }
}

std::uint64_t Connection::execute(const std::string& statements) {
  std::uint64_t matched = 0;
  run(statements, &matched);
  return matched;
}

sql::TextRows Connection::query(const std::string& statement) {
  constexpr Oid kBytea = 17;
  const Result result = run(statement);
  sql::TextRows rows(PQntuples(result.get()));
  for (int i = 0; i < std::ssize(rows); ++i) {
    for (int j = 0; j < PQnfields(result.get()); ++j) {
      const std::string_view text = PQgetvalue(result.get(), i, j);
      const bool hex = PQftype(result.get(), j) == kBytea && !text.empty();
      rows[i].push_back(hex ? from_hex(text.substr(2)).value_or("") : std::string(text));
    }
  }
  return rows;
}

std::pair<unsigned, int> Connection::result_type(const std::string& statement) {
  const Result result = run(statement);
  return {PQftype(result.get(), 0), PQfmod(result.get(), 0)};
}

void Connection::defer(const std::string& statements) {
  if (may_defer_ && in_transaction() && deferred_.size() < kBurstBytes) {
    deferred_.append(statements).append("\n;");
  } else {
    execute(statements);
  }
}

void Connection::begin(const std::string& opening) {
  deferred_ += opening + ";" + settings_;
  if (!may_defer_) execute("SHOW jit");
}

bool Connection::in_transaction() const {
  return !deferred_.empty() || PQtransactionStatus(handle_.get()) != PQTRANS_IDLE;
}

void Connection::abandon() noexcept {
  deferred_.clear();
  if (in_transaction()) PQclear(PQexec(handle_.get(), "ROLLBACK"));
}

void Connection::enclose(std::string before, std::string after, const std::function<void()>& work) {
  before_ = std::move(before) + ";";
  after_ = std::move(after);
  try {
    work();
  } catch (...) {
    before_.clear();
    throw;
  }
  before_.clear();
}

void Connection::transact(const std::function<void()>& work) {
  if (in_transaction()) {
    work();
    return;
  }
  try {
    begin("BEGIN");
    work();
    execute("COMMIT");
  } catch (...) {
    abandon();
    throw;
  }
}

void Connection::transact_once(const std::function<void()>& work) {
  if (in_transaction()) {
    work();
    return;
  }
  try {
    begin("BEGIN");
    enclose("", "COMMIT", work);
  } catch (...) {
    abandon();
    throw;
  }
}

void Connection::copy_out(const std::string& statement, const std::function<void(std::string_view)>& consume) {
  run(statement);
  char* data = nullptr;
  int size = 0;
  size_t received_bytes = 0;
  while ((size = PQgetCopyData(handle_.get(), &data, 1)) >= 0) {
    if (size == 0) {
      await_input(received_bytes > kBurstBytes);
      continue;
    }
    received_bytes += size;
    const Owned row(data, PQfreemem);
    try {
      consume({data, static_cast<size_t>(size)});
    } catch (...) {
      skip_rest_of_copy();
      throw;
    }
  }
  if (size != -1) fail(nullptr);
  receive();
}

// The server sends 8 kB at a time, and waking for each piece costs both sides more than reading it. So a long stream
// is given a moment to build up.
void Connection::await_input(bool streaming) {
  pollfd socket{.fd = PQsocket(handle_.get()), .events = POLLIN};
  if (streaming && ::poll(&socket, 1, 0) == 0) std::this_thread::sleep_for(std::chrono::microseconds(300));
  if (socket.revents == 0 && socket.fd >= 0) ::poll(&socket, 1, -1);
  if (PQconsumeInput(handle_.get()) == 0) fail(nullptr);
}

// Reading on keeps the snapshot for other tables. If much is left, a new connection is quicker.
void Connection::skip_rest_of_copy() noexcept {
  const Stopwatch watch;
  char* data = nullptr;
  while (PQgetCopyData(handle_.get(), &data, 0) > 0) {
    PQfreemem(data);
    if (watch.seconds() > 1) ::shutdown(PQsocket(handle_.get()), SHUT_RDWR);
  }
  while (Result result{PQgetResult(handle_.get()), PQclear}) {
    if (PQresultStatus(result.get()) == PGRES_COPY_OUT) break;
  }
}

std::uint64_t Connection::copy_in(const std::string& statement, const std::function<bool(Buffer&)>& produce) {
  run(statement);
  std::exception_ptr failure;
  Buffer buffer;
  try {
    for (bool more = true; more; buffer.clear()) {
      more = produce(buffer);
      if (PQputCopyData(handle_.get(), buffer.view().data(), static_cast<int>(buffer.size())) != 1) break;
    }
  } catch (...) {
    failure = std::current_exception();
  }
  if (PQputCopyEnd(handle_.get(), failure ? "abandoned" : nullptr) != 1 && PQstatus(handle_.get()) != CONNECTION_OK) {
    fail(nullptr);
  }
  std::uint64_t stored = 0;
  try {
    receive(&stored);
  } catch (const Error&) {
    if (!failure) throw;
  }
  if (failure) std::rethrow_exception(failure);
  return stored;
}

std::string Connection::quote(std::string_view name) const { return enclosed(name, '"'); }

std::string Connection::quote_table(const TableName& table) const {
  const std::string& schema = table.schema.empty() ? facts_.default_schema : table.schema;
  return schema.empty() ? quote(table.name) : quote(schema) + "." + quote(table.name);
}

// An E'' string means the same whatever standard_conforming_strings is, and takes the type of its column.
std::string Connection::literal(const Value& value, const Type& type) const {
  if (value.is_null()) return "NULL";
  Buffer scratch;
  std::string out = "E'";
  for (const char c : text_form(value, type, scratch)) out.append(c == '\'' || c == '\\' ? 2 : 1, c);
  return out + "'";
}

}  // namespace syncline::postgres
