#pragma once

#include <memory>

#include "base/address.h"
#include "base/buffer.h"
#include "base/cancellation.h"
#include "base/secrets.h"
#include "drivers/odbc/dialect.h"
#include "drivers/odbc/wide.h"
#include "drivers/sql/session.h"

namespace syncline::odbc {

using Handle = std::unique_ptr<void, void (*)(void*)>;

// With snapshots, all statements up to `end_transaction` see one instant.
class Connection final : public sql::Session {
 public:
  Connection(const Address& address, Cancellation& cancellation);

  [[nodiscard]] const Dialect& dialect() const { return *dialect_; }
  [[nodiscard]] const std::string& default_schema() const { return default_schema_; }
  [[nodiscard]] bool has_snapshots() const { return has_snapshots_; }
  void end_transaction();
  // For a dialect's query, which may be empty.
  sql::TextRows ask(std::string_view text) { return text.empty() ? sql::TextRows() : query(std::string(text)); }
  [[nodiscard]] std::string from_clause(const Table& table) const {
    return std::string(table.partitioned ? "" : dialect_->only) + quote_table(table.name);
  }
  [[nodiscard]] std::string text_info(SQLUSMALLINT what) const;
  [[nodiscard]] SQLUINTEGER number_info(SQLUSMALLINT what) const;

  std::uint64_t execute(const std::string& statements) override;
  sql::TextRows query(const std::string& statement) override;
  [[nodiscard]] std::string quote(std::string_view name) const override;
  [[nodiscard]] std::string quote_table(const TableName& table) const override;
  [[nodiscard]] std::string literal(const Value& value, const Type& type) const override;
  [[nodiscard]] std::string now() const override { return "CURRENT_TIMESTAMP"; }

 private:
  friend class Statement;
  void connect(const Address& address);
  void check(SQLRETURN result, SQLSMALLINT type, SQLHANDLE handle) const;

  Cancellation& cancellation_;
  Secrets secrets_;
  const Dialect* dialect_;
  Handle environment_;
  Handle handle_;
  std::string quote_;
  std::string default_schema_;
  bool has_snapshots_ = false;
};

class Statement {
 public:
  explicit Statement(Connection& connection);

  [[nodiscard]] SQLHSTMT handle() const { return handle_.get(); }
  // Throws for an error. Gives false if there is no data.
  bool check(SQLRETURN result) const;
  void run(const std::string& text) const;
  // All of a value of the current row, in as many pieces as it takes. Gives false for NULL.
  bool get(size_t column, SQLSMALLINT c_type, Buffer& bytes) const;
  // What a query or a catalogue function has given.
  [[nodiscard]] sql::TextRows rows() const;

 private:
  Connection& connection_;
  Handle handle_;
  Cancellation::Hook hook_;
};

// The bytes that a driver writes after a value of this type.
inline size_t terminator_of(SQLSMALLINT c_type) {
  if (c_type == SQL_C_WCHAR) return 2;
  return c_type == SQL_C_CHAR ? 1 : 0;
}

}  // namespace syncline::odbc
