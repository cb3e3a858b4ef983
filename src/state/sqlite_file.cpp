#include "state/sqlite_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/error.h"

namespace syncline {
namespace {

int bind(sqlite3_stmt* statement, int place, const Value& value) {
  if (value.is_null()) return sqlite3_bind_null(statement, place);
  if (value.is_integer()) return sqlite3_bind_int64(statement, place, value.integer());
  const char* bytes = value.size() == 0 ? "" : value.bytes().data();
  return value.is_text() ? sqlite3_bind_text64(statement, place, bytes, value.size(), SQLITE_STATIC, SQLITE_UTF8)
                         : sqlite3_bind_blob64(statement, place, bytes, value.size(), SQLITE_STATIC);
}

Value cell_of(sqlite3_stmt* statement, int place) {
  const int type = sqlite3_column_type(statement, place);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return Value::of_integer(sqlite3_column_int64(statement, place));
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, place));
  return Value::of_bytes(type == SQLITE_BLOB ? Value::Tag::Blob : Value::Tag::Text,
                         {bytes, static_cast<size_t>(sqlite3_column_bytes(statement, place))});
}

}  // namespace

SqliteFile::SqliteFile(std::string path) : path_(std::move(path)), handle_(nullptr, sqlite3_close_v2) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  fs::create_directories(fs::path(path_).parent_path(), ignored);
  if (const int file = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600); file >= 0) close(file);
  sqlite3* opened = nullptr;
  const int result = sqlite3_open_v2(path_.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  if (result != SQLITE_OK) fail();
  sqlite3_busy_timeout(opened, 60'000);
}

void SqliteFile::fail() const {
  throw Error(ErrorKind::Failed, fmt::format("{}: {}", path_, sqlite3_errmsg(handle_.get())));
}

void SqliteFile::execute(const char* statements) {
  if (sqlite3_exec(handle_.get(), statements, nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

std::int64_t SqliteFile::run(const char* sql, Parameters parameters, const Visit& visit) {
  const std::lock_guard lock(mutex_);
  auto known = statements_.find(sql);
  if (known == statements_.end()) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(handle_.get(), sql, -1, &prepared, nullptr) != SQLITE_OK) fail();
    known = statements_.try_emplace(sql, prepared, sqlite3_finalize).first;
  }
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(known->second.get(), sqlite3_reset);
  int place = 0;
  for (const Parameter& parameter : parameters) {
    if (bind(statement.get(), ++place, parameter) != SQLITE_OK) fail();
  }
  std::array<Value, 8> cells;
  for (int result = 0; (result = sqlite3_step(statement.get())) != SQLITE_DONE;) {
    if (result != SQLITE_ROW) fail();
    const int width = sqlite3_column_count(statement.get());
    for (int cell = 0; cell < width; ++cell) cells.at(cell) = cell_of(statement.get(), cell);
    if (visit) visit(Row(cells).first(width));
  }
  return sqlite3_changes64(handle_.get());
}

std::optional<std::int64_t> SqliteFile::number(const char* sql, Parameters parameters) {
  std::optional<std::int64_t> found;
  run(sql, parameters, [&](Row row) { found = row[0].is_integer() ? std::optional(row[0].integer()) : std::nullopt; });
  return found;
}

std::optional<std::string> SqliteFile::text(const char* sql, Parameters parameters) {
  std::optional<std::string> found;
  run(sql, parameters,
      [&](Row row) { found = row[0].has_bytes() ? std::optional<std::string>(row[0].bytes()) : std::nullopt; });
  return found;
}

void SqliteFile::transaction(const std::function<void()>& work) {
  const std::lock_guard lock(mutex_);
  if (sqlite3_get_autocommit(handle_.get()) == 0) {
    work();
    return;
  }
  execute("BEGIN IMMEDIATE");
  try {
    work();
    execute("COMMIT");
  } catch (...) {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace syncline
