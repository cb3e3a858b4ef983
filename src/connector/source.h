#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connector/read.h"
#include "data/table.h"

namespace syncline {

// Optional: tells where a table may have changed without sending its rows.
class ChangeProbe {
 public:
  struct Range {
    std::int64_t id = 0;  // the column's value, shifted right
    std::uint64_t rows = 0;
    bool touched = false;  // false only if each of its rows was there, with the same values, at the mark
  };

  virtual ~ChangeProbe() = default;

  // Stands for the table as this snapshot sees it. Empty if the table cannot be probed.
  virtual std::string mark(const Table& table) = 0;

  // Counts the rows by `column >> shift`, or all as one range if `column` is empty. Gives nothing if the mark is of no
  // more use, or if there are more than `limit` ranges.
  virtual std::optional<std::vector<Range>> census(const Table& table, const std::string& column, int shift,
                                                   const std::string& mark, size_t limit) = 0;
};

// A session that reads one database and never writes to it. One thread uses it at a time. After an error of kind
// Transient it may be of no more use, and then says so again at each call.
class Source {
 public:
  virtual ~Source() = default;

  virtual Identity identity() = 0;

  // Lists the tables. Call it once, first: all reads then see this instant, if the engine can offer that without
  // holding up a writer.
  virtual std::vector<Table> snapshot() = 0;

  // Throws unless every row and column of the table may be read, and the filter is valid.
  virtual void check_access(const Table& table, const std::string& filter) = 0;
  // The statements that would let this user read the table; empty if it may.
  virtual std::string missing_grants(const Table& /*table*/) { return ""; }
  // What the database has that no Table describes, such as "view sales" or "trigger audit on orders".
  virtual std::vector<std::string> other_objects() = 0;

  // Returns only after the last row, so a row that was not delivered is not in the table.
  virtual void read(const ReadRequest& request, const BatchSink& sink) = 0;

  // Another session on the same snapshot, or null. Any thread may call it at any time.
  [[nodiscard]] virtual std::unique_ptr<Source> fork() const { return nullptr; }

  // Up to `count` values for ReadRequest::part that together cover the table once.
  virtual std::vector<std::string> split(const Table& /*table*/, size_t /*count*/) { return {""}; }

  virtual ChangeProbe* probe() { return nullptr; }
};

}  // namespace syncline
