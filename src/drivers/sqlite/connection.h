#pragma once

#include <memory>
#include <string>

#include "base/cancellation.h"
#include "base/clock.h"
#include "connector/read.h"
#include "data/batch.h"
#include "drivers/sql/session.h"

struct sqlite3;
struct sqlite3_stmt;

namespace syncline::sqlite {

class Connection final : public sql::Session {
 public:
  enum class Access : std::uint8_t { Read, Write };

  // For Read the file must exist. For Write a missing file acts as an empty database until `create_file`.
  Connection(const std::string& path, Access access, Cancellation& cancellation);
  // False if it was there.
  bool create_file();

  std::uint64_t execute(const std::string& statements) override;
  sql::TextRows query(const std::string& statement) override;
  [[nodiscard]] std::string quote(std::string_view name) const override;
  [[nodiscard]] std::string literal(const Value& value, const Type& type) const override;
  [[nodiscard]] std::string now() const override;

  [[nodiscard]] Identity identity() const;
  [[nodiscard]] bool in_transaction() const;
  // Rolls back, if there is a transaction.
  void abandon() noexcept;
  // How long to wait for another process's lock.
  void set_patience(double seconds) { patience_seconds_ = seconds; }
  [[nodiscard]] sqlite3* handle() const { return handle_.get(); }
  [[noreturn]] void fail() const;

 private:
  void open(const std::string& path, int flags);

  std::string path_;  // absolute
  Cancellation& cancellation_;
  Stopwatch waiting_;  // for another process's lock
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  double patience_seconds_ = 10;
  bool stands_in_ = false;
};

class Statement {
 public:
  Statement(Connection& connection, std::string_view text);

  // Parameters count from 0. The value's bytes must stay where they are until `reset`.
  void bind(size_t parameter, const Value& value);
  // False after the last row.
  bool step();
  // Ends the read, and with it the lock on the file.
  void reset();
  // Steps to the end, and gives the number of rows that changed.
  std::uint64_t run();
  Value column(size_t position, Arena& arena);

  [[nodiscard]] sqlite3_stmt* handle() const { return handle_.get(); }
  // What follows the first statement in the text.
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  Connection& connection_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
  std::string_view rest_;
};

}  // namespace syncline::sqlite
