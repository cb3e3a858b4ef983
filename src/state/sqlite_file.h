#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "data/value.h"

struct sqlite3;
struct sqlite3_stmt;

namespace syncline {

// A SQLite file of our own. Threads take turns, and other processes may have it open.
class SqliteFile {
 public:
  // It borrows its bytes.
  struct Parameter : Value {
    // NOLINTBEGIN(google-explicit-constructor)
    Parameter(Value value) : Value(value) {}
    Parameter(std::int64_t number) : Value(of_integer(number)) {}
    Parameter(std::string_view text) : Value(of_text(text)) {}
    Parameter(const std::string& text) : Value(of_text(text)) {}
    Parameter(const char* text) : Value(of_text(text)) {}
    // NOLINTEND(google-explicit-constructor)
  };
  using Parameters = std::initializer_list<Parameter>;
  using Visit = std::function<void(Row)>;

  // Makes the file and its folder, for this user alone. With an empty path it is temporary.
  explicit SqliteFile(std::string path);

  // `sql` is a literal. The visitor may run other statements. Gives the number of rows changed.
  std::int64_t run(const char* sql, Parameters parameters = {}, const Visit& visit = {});
  // Each is of the last row's first cell, unless that is NULL.
  std::optional<std::int64_t> number(const char* sql, Parameters parameters = {});
  std::optional<std::string> text(const char* sql, Parameters parameters = {});
  void execute(const char* statements);
  // They nest.
  void transaction(const std::function<void()>& work);

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::recursive_mutex mutex_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace syncline
