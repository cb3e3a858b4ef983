#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "connector/target.h"
#include "drivers/sql/session.h"

// Pieces of SQL that are the same on every engine.
namespace syncline::sql {

template <class Items, class Spell>
std::string joined(const Items& items, std::string_view separator, Spell spell) {
  std::string out;
  bool first = true;
  for (const auto& item : items) {
    if (!std::exchange(first, false)) out += separator;
    out += spell(item);
  }
  return out;
}

// The expression for a cell of the row in hand: a literal, a parameter or a column of the stage.
using CellSql = std::function<std::string(size_t cell)>;

// An Update, Reclaim, Mark or Erase by key.
struct ChangeClauses {
  std::string table;
  std::string assignments;  // empty for Erase
  std::string condition;

  ChangeClauses(const Session& session, const Destination& destination, Operation operation, const CellSql& cell);
  // For one row. `update` is the engine's verb, with any modifiers.
  [[nodiscard]] std::string statement(std::string_view update = "UPDATE") const;
};

// A statement for each row, with literals. For a few rows it is quicker than a stage.
std::string inline_changes(const Session& session, const Destination& destination, Operation operation, Rows rows);
bool worth_staging(Rows rows);

constexpr std::string_view kStage = "_syncline_stage";
// The stage's columns have names that no table's have, so no statement needs an alias.
std::string stage_column(size_t cell);
std::vector<Column> stage_columns(std::vector<Column> columns);

// A ReadRequest::filter as a condition that can stand beside others. It may end with a comment.
inline std::string filter_condition(const std::string& filter) {
  return filter.empty() ? "1 = 1" : "(" + filter + "\n)";
}

// Runs `check`, a statement with a user's filter in it, and blames the filter for what the engine finds wrong.
void check_filter(const std::function<void()>& check);

// True for the rows in the span, given the quoted column.
std::string span_condition(const std::string& column, Span span, bool nullable);

inline std::string spans_condition(const std::string& column, const std::vector<Span>& spans, bool nullable) {
  return "(" + joined(spans, " OR ", [&](Span span) { return span_condition(column, span, nullable); }) + ")";
}

// True for the rows with one of these keys.
std::string key_condition(const Session& session, const std::vector<Column>& columns, Rows keys);

// The buckets that lie in some spans: a byte of 0 or 1 for each value of a bucket that is shifted right.
struct BucketMap {
  int shift = 0;
  std::string bytes;

  explicit BucketMap(const std::vector<Span>& spans);
};

}  // namespace syncline::sql
