#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connector/read.h"

namespace syncline {

// Optional: what a Source can say about a last-modified column. Its values travel as the engine's lossless text.
class Cursors {
 public:
  virtual ~Cursors() = default;

  // The highest value after `skipped` rows, among those at most `most_hours_ahead` of the source's clock; a number is
  // left out only if it looks like a later Unix time. Empty if there are too few rows.
  virtual std::string highest(const Table& table, const Column& cursor, int skipped,
                              std::optional<int> most_hours_ahead) = 0;

  // A ReadRequest::filter for the rows after that value, or also at it. An empty value is before all others.
  // It is never unknown: NULL is in or out as asked.
  struct Since {
    std::string value;
    bool inclusive = true;
    bool with_nulls = false;
  };
  [[nodiscard]] virtual std::string condition(const Column& cursor, const Since& since) const = 0;
};

struct CensusRequest {
  ReadRequest rows;             // which rows, by what they are placed, and the columns of a whole row
  std::vector<Column> telling;  // the columns that are digested in every row
  // Filters for the rows whose whole values are digested too.
  std::string was_recent;
  std::string is_recent;
  int shift = 0;
  size_t most_ranges = 0;
};

struct CensusRange {
  std::int64_t id = 0;
  std::uint64_t rows = 0;
  std::uint64_t sum_before = 0;  // with `was_recent`
  std::uint64_t sum_after = 0;   // with `is_recent`
};

// Optional: digests ranges without sending their rows. Sums are comparable only with others of the same table.
class Census {
 public:
  virtual ~Census() = default;

  // It may also give ranges outside the request's spans. Gives nothing if there are too many.
  virtual std::optional<std::vector<CensusRange>> take(const CensusRequest& request) = 0;
};

}  // namespace syncline
