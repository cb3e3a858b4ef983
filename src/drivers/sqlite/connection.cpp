#include "drivers/sqlite/connection.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <filesystem>
#include <system_error>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "data/temporal.h"
#include "data/text_form.h"

namespace syncline::sqlite {

namespace fs = std::filesystem;

Connection::Connection(const std::string& path, Access access, Cancellation& cancellation)
    : path_(fs::weakly_canonical(fs::absolute(path))), cancellation_(cancellation), handle_(nullptr, sqlite3_close_v2) {
  // Counting memory takes a global lock at each allocation.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  stands_in_ = !fs::exists(path_);
  if (stands_in_ && access == Access::Read) throw Error(ErrorKind::Usage, "there is no such file", "Check the path.");
  if (stands_in_ && !fs::is_directory(fs::path(path_).parent_path())) {
    throw Error(ErrorKind::Usage, "its folder does not exist", "Check the path, or create the folder.");
  }
  if (fs::is_directory(path_)) throw Error(ErrorKind::Usage, "it is a folder", "Name a SQLite file.");
  open(stands_in_ ? ":memory:" : path_, access == Access::Read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE);
}

bool Connection::create_file() {
  if (!std::exchange(stands_in_, false)) return false;
  open(path_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  return true;
}

void Connection::open(const std::string& path, int flags) {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  if (status != SQLITE_OK) fail();
  sqlite3_busy_handler(
      handle(),
      [](void* self, int earlier_calls) {
        auto& connection = *static_cast<Connection*>(self);
        if (earlier_calls == 0) connection.waiting_ = {};
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        return connection.waiting_.seconds() < connection.patience_seconds_ && !connection.cancellation_.requested()
                   ? 1
                   : 0;
      },
      this);
  sqlite3_progress_handler(
      handle(), 100'000,
      [](void* cancellation) { return static_cast<Cancellation*>(cancellation)->requested() ? 1 : 0; }, &cancellation_);
  // Otherwise a column that was dropped would read as its own name in every row.
  sqlite3_db_config(handle(), SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  execute("PRAGMA cache_size = -8000; SELECT 1 FROM sqlite_schema LIMIT 1");
}

void Connection::fail() const {
  cancellation_.check();
  const int code = sqlite3_extended_errcode(handle());
  const auto as = [&](ErrorKind kind, const char* hint = "") {
    return Error(kind, sqlite3_errmsg(handle()), hint, std::to_string(code));
  };
  switch (static_cast<unsigned>(code) & 0xFFU) {
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
    case SQLITE_TOOBIG: throw as(ErrorKind::Refused);
    case SQLITE_BUSY: throw as(ErrorKind::Contended);
    case SQLITE_PROTOCOL:
    case SQLITE_SCHEMA: throw as(ErrorKind::Transient);
    case SQLITE_NOTADB: throw as(ErrorKind::Usage, "Name a SQLite file. This one was left as it is.");
    case SQLITE_CORRUPT: throw as(ErrorKind::Failed, "Check the file with PRAGMA integrity_check.");
    case SQLITE_FULL:
    case SQLITE_IOERR: throw as(ErrorKind::Failed, "Check that the disk has room, then run the command again.");
    case SQLITE_READONLY:
    case SQLITE_PERM:
    case SQLITE_CANTOPEN: throw as(ErrorKind::Failed, "Check the permissions of the file and its folder.");
    default: throw as(ErrorKind::Failed);
  }
}

std::uint64_t Connection::execute(const std::string& statements) {
  cancellation_.check();
  const std::int64_t before = sqlite3_total_changes64(handle());
  for (std::string_view rest = statements; !rest.empty();) {
    Statement statement(*this, rest);
    if (statement.handle() != nullptr) statement.run();
    rest = statement.rest();
  }
  return sqlite3_total_changes64(handle()) - before;
}

sql::TextRows Connection::query(const std::string& statement) {
  Statement select(*this, statement);
  sql::TextRows rows;
  Arena arena;
  Buffer scratch;
  while (select.step()) {
    sql::TextRow& row = rows.emplace_back(sqlite3_column_count(select.handle()));
    for (size_t i = 0; i < row.size(); ++i) {
      const Value value = select.column(i, arena);
      if (!value.is_null()) row[i] = value.has_bytes() ? value.bytes() : text_form(value, Kind::Any, scratch);
    }
  }
  return rows;
}

std::string Connection::quote(std::string_view name) const { return enclosed(name, '"'); }

std::string Connection::literal(const Value& value, const Type& /*type*/) const {
  if (value.is_null()) return "NULL";
  if (value.is_text()) return enclosed(value.bytes(), '\'');
  Buffer scratch;
  const std::string_view text = text_form(value, Kind::Any, scratch);
  return value.has_bytes() ? fmt::format("x'{}'", text.substr(2)) : std::string(text);
}

std::string Connection::now() const {
  Buffer scratch;
  return text_literal(text_form(Value::of_integer(temporal::now()), Kind::TimestampTz, scratch));
}

// A file that is moved keeps its inode, and one that is replaced keeps its path. Inode numbers are used again, so the
// time of birth goes with it.
Identity Connection::identity() const {
  struct statx file{};
  const bool exists = statx(AT_FDCWD, path_.c_str(), 0, STATX_INO | STATX_BTIME, &file) == 0;
  return {.address = "sqlite:" + path_,
          .database = exists
                          ? fmt::format("sqlite:{}:{}.{}", file.stx_ino, file.stx_btime.tv_sec, file.stx_btime.tv_nsec)
                          : "sqlite:" + path_,
          .instance = fmt::format("{}:{}", file.stx_dev_major, file.stx_dev_minor),
          .default_schema = "main"};
}

bool Connection::in_transaction() const { return sqlite3_get_autocommit(handle()) == 0; }

void Connection::abandon() noexcept {
  if (in_transaction()) sqlite3_exec(handle(), "ROLLBACK", nullptr, nullptr, nullptr);
}

Statement::Statement(Connection& connection, std::string_view text)
    : connection_(connection), handle_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* prepared = nullptr;
  const char* end = nullptr;
  if (sqlite3_prepare_v2(connection.handle(), text.data(), static_cast<int>(text.size()), &prepared, &end) !=
      SQLITE_OK) {
    connection.fail();
  }
  handle_.reset(prepared);
  rest_ = {end, text.end()};
}

void Statement::bind(size_t parameter, const Value& value) {
  const int at = static_cast<int>(parameter) + 1;
  const auto size = static_cast<int>(value.size());
  const char* bytes = size == 0 ? "" : value.bytes().data();  // a null pointer would bind NULL
  int status = SQLITE_OK;
  switch (value.tag()) {
    case Value::Tag::Null: status = sqlite3_bind_null(handle(), at); break;
    case Value::Tag::Integer: status = sqlite3_bind_int64(handle(), at, value.integer()); break;
    case Value::Tag::Real: status = sqlite3_bind_double(handle(), at, value.real()); break;
    case Value::Tag::Text: status = sqlite3_bind_text(handle(), at, bytes, size, SQLITE_STATIC); break;
    case Value::Tag::Blob: status = sqlite3_bind_blob(handle(), at, bytes, size, SQLITE_STATIC); break;
  }
  if (status != SQLITE_OK) connection_.fail();
}

bool Statement::step() {
  const int status = sqlite3_step(handle());
  if (status != SQLITE_ROW && status != SQLITE_DONE) connection_.fail();
  return status == SQLITE_ROW;
}

void Statement::reset() { sqlite3_reset(handle()); }

std::uint64_t Statement::run() {
  while (step()) {
  }
  reset();
  return sqlite3_changes64(connection_.handle());
}

Value Statement::column(size_t position, Arena& arena) {
  // One look-up for type and content. It is safe because one thread uses a connection at a time.
  sqlite3_value* value = sqlite3_column_value(handle(), static_cast<int>(position));
  const int type = sqlite3_value_type(value);
  if (type == SQLITE_INTEGER) return Value::of_integer(sqlite3_value_int64(value));
  if (type == SQLITE_FLOAT) return Value::of_real(sqlite3_value_double(value));
  if (type == SQLITE_NULL) return {};
  const void* bytes = type == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
  return Value::of_bytes(
      type == SQLITE_TEXT ? Value::Tag::Text : Value::Tag::Blob,
      arena.keep({static_cast<const char*>(bytes), static_cast<size_t>(sqlite3_value_bytes(value))}));
}

}  // namespace syncline::sqlite
