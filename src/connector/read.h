#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "data/batch.h"
#include "data/table.h"

namespace syncline {

// Whole numbers from `first` to `last`, both included. The extremes stand for "no bound": a span from kLowest also
// holds NULL, and one up to kHighest holds all that sorts above it.
struct Span {
  static constexpr std::int64_t kLowest = std::numeric_limits<std::int64_t>::min();
  static constexpr std::int64_t kHighest = std::numeric_limits<std::int64_t>::max();

  std::int64_t first = kLowest;
  std::int64_t last = kHighest;

  bool operator==(const Span&) const = default;
};

struct ReadRequest {
  const Table* table = nullptr;
  std::vector<Column> columns;  // each is delivered in the form of its type's kind

  // If there are spans, only rows whose `span_column` lies in one are needed. More may be delivered.
  std::string span_column;
  std::vector<Span> spans;
  std::vector<Column> bucket_columns;  // if there are any, the spans are of their bucket; see data/bucket.h

  // If there are key columns, only the rows that the engine takes as equal to one of `keys` are delivered, perhaps
  // once for each.
  std::vector<Column> key_columns;
  Rows keys;

  std::string filter;         // a condition in the engine's SQL that rows must meet; empty for none
  std::string part;           // one result of Source::split; empty for all rows
  bool in_key_order = false;  // a wish
  bool with_locator = false;  // of a Target: add a last cell that Operation::Erase accepts for a table without a key
  bool locks = false;         // of a Target: others cannot change the rows until the transaction ends
  bool with_deleted = false;  // of an incremental Intake
  size_t batch_bytes = size_t{1} << 20U;
};

// Gets each batch in turn, and may change it or swap it for another. If it throws, the read ends with that exception.
using BatchSink = std::function<void(Batch&)>;

// Tells databases apart, whatever address they are reached by.
struct Identity {
  std::string address;   // without secrets, and the same from any working directory
  std::string database;  // outlives restarts; a physical copy may share it
  std::string instance;  // tells such copies apart; empty on a standby, which stands for its primary
  std::string default_schema;

  [[nodiscard]] bool is_same_as(const Identity& other) const {
    return database == other.database && (instance.empty() || instance == other.instance);
  }
};

}  // namespace syncline
