#pragma once

#include <sqlite3.h>

#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "json.h"

using Cell = std::variant<std::nullptr_t, std::int64_t, double, std::string_view>;
using Cells = std::vector<Cell>;

// Throws for a list or an object.
inline Cell cell_of(Received value) {
  if (value.is_null()) return nullptr;
  if (value.is_bool()) return std::int64_t{value.get_bool() ? 1 : 0};
  if (value.is_int64()) return value.get_int64().value();
  return value.is_double() ? Cell(value.get_double().value()) : value.get_string().value();
}

inline std::string sql_name(std::string_view name) {
  std::string text = "\"";
  for (const char c : name) text.append(c == '"' ? 2 : 1, c);
  return text + '"';
}

struct ConstraintError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A SQLite file that answers in JSON.
class Database {
 public:
  explicit Database(const std::string& path) {
    sqlite3* opened = nullptr;
    const int result = sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(opened);
    if (result != SQLITE_OK || path.empty()) throw std::runtime_error("set the parameter database to a SQLite file");
    sqlite3_busy_timeout(opened, 30'000);
  }

  // A list of lists.
  Json rows(const std::string& sql, const Cells& values = {}) {
    const Statement statement(prepared(sql), sqlite3_reset);
    for (int i = 0; i < sqlite3_bind_parameter_count(statement.get()); ++i) bind(statement.get(), i + 1, values.at(i));
    Json all = Json::array();
    for (int result = 0; (result = sqlite3_step(statement.get())) != SQLITE_DONE;) {
      if (result == SQLITE_CONSTRAINT) throw ConstraintError(sqlite3_errmsg(handle_.get()));
      if (result != SQLITE_ROW) throw std::runtime_error(sqlite3_errmsg(handle_.get()));
      Json::array_t row(sqlite3_column_count(statement.get()));
      for (size_t i = 0; i < row.size(); ++i) row[i] = cell(statement.get(), static_cast<int>(i));
      all.push_back(std::move(row));
    }
    return all;
  }

  // The first cell, or null.
  Json value(const std::string& sql, const Cells& values = {}) {
    Json all = rows(sql, values);
    return all.empty() ? Json() : std::move(all[0][0]);
  }

  std::string now() { return value("SELECT strftime('%Y-%m-%dT%H:%M:%fZ')"); }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  sqlite3_stmt* prepared(const std::string& sql) {
    if (const auto known = statements_.find(sql); known != statements_.end()) return known->second.get();
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK)
      throw std::runtime_error(sqlite3_errmsg(handle_.get()));
    return statements_.try_emplace(sql, statement, sqlite3_finalize).first->second.get();
  }

  static int bind(sqlite3_stmt* statement, int place, const Cell& value) {
    if (const auto* number = std::get_if<std::int64_t>(&value)) return sqlite3_bind_int64(statement, place, *number);
    if (const auto* number = std::get_if<double>(&value)) return sqlite3_bind_double(statement, place, *number);
    const auto* text = std::get_if<std::string_view>(&value);
    if (text == nullptr) return sqlite3_bind_null(statement, place);
    return sqlite3_bind_text64(statement, place, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
  }

  static Json cell(sqlite3_stmt* statement, int place) {
    switch (sqlite3_column_type(statement, place)) {
      case SQLITE_NULL: return nullptr;
      case SQLITE_INTEGER: return sqlite3_column_int64(statement, place);
      case SQLITE_FLOAT: return sqlite3_column_double(statement, place);
      case SQLITE_BLOB: throw std::runtime_error("this sample takes only text and numbers");
      default: break;
    }
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, place));
    return std::string(bytes, bytes + sqlite3_column_bytes(statement, place));
  }

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close_v2};
  std::map<std::string, Statement> statements_;
};
