#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "data/table.h"
#include "data/value.h"

namespace syncline::sql {

// A small result as bytes, with NULL as the empty string.
using TextRow = std::vector<std::string>;
using TextRows = std::vector<TextRow>;

// Sent after deferred statements, to tell their results from the others.
constexpr std::string_view kDividerColumn = "_syncline_divider";
constexpr std::string_view kDivider = "SELECT 0 AS _syncline_divider;";

// What the shared SQL needs of an engine's connection.
class Session {
 public:
  virtual ~Session() = default;

  // Runs one or more statements, and gives the number of rows that they matched.
  virtual std::uint64_t execute(const std::string& statements) = 0;
  virtual TextRows query(const std::string& statement) = 0;
  // In a transaction, these may wait and travel with the next statement, which saves a round trip. That call then
  // throws their error, never as a refusal, and the transaction cannot commit.
  virtual void defer(const std::string& statements) { execute(statements); }

  [[nodiscard]] virtual std::string quote(std::string_view name) const = 0;
  [[nodiscard]] virtual std::string quote_table(const TableName& table) const { return quote(table.name); }
  [[nodiscard]] virtual std::string literal(const Value& value, const Type& type) const = 0;
  // An expression for the present time, in UTC.
  [[nodiscard]] virtual std::string now() const = 0;

  [[nodiscard]] std::string text_literal(std::string_view text) const { return literal(Value::of_text(text), Type()); }
  [[nodiscard]] std::string quote_all(const std::vector<std::string>& names) const;
  [[nodiscard]] std::string quote_all(const std::vector<Column>& columns) const;
};

// One of Syncline's tables in the default schema, by its name without the prefix.
std::string own_table(const Session& session, std::string_view name);

}  // namespace syncline::sql
