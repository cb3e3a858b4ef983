#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <map>
#include "connector/change_feed.h"
#include "connector/change_log.h"
#include "connector/cursors.h"
#include "connector/installer.h"
#include "connector/intake.h"
#include "connector/read.h"
#include "data/table.h"

namespace syncline {

// Optional: tells where a table may have changed without sending its rows.
class ChangeProbe {
 public:
  struct Range {
    std::int64_t id = 0;  // the column's value, shifted right
    std::uint64_t rows = 0;
    std::uint64_t touched = 0;  // of them
  };

  virtual ~ChangeProbe() = default;

  // Stands for the table as this snapshot sees it. Empty if the table cannot be probed.
  virtual std::string mark(const Table& table) = 0;

  // A filter that every row meets, unless it was there with the same values at the mark. Empty if the mark is of no
  // more use.
  virtual std::string touched_since(const Table& table, const std::string& mark) = 0;

  // Counts the rows by `column >> shift`, or all as one range if `column` is empty. Gives nothing if there are more
  // than `limit` ranges.
  virtual std::optional<std::vector<Range>> count(const Table& table, const std::string& column, int shift,
                                                  const std::string& touched, size_t limit) = 0;
};

// A session that reads one database. Only its Installer, ChangeFeed and ChangeLog ever write. One thread uses it at a
// time. After an error of kind Transient it may be of no more use, and then says so again at each call.
class Source {
 public:
  virtual ~Source() = default;

  virtual Identity identity() = 0;

  // Lists the tables. Call it first, or after `release`: all reads then see this instant, if the engine can offer that
  // without holding up a writer.
  virtual std::vector<Table> snapshot() = 0;
  // Ends the snapshot. Forks must have gone.
  virtual void release() = 0;
  // After `release`: a new snapshot, of the tables as they were last listed. It has no forks.
  virtual void renew() = 0;

  // Differs from an earlier one if values may have changed with no write to their rows, as by ALTER TABLE. Call it
  // before the table is read.
  virtual std::string layout(const Table& table) = 0;
  // For these tables, or with none for all: something that changes with any part of the definition. It is cheap, and
  // may be called at any time. What follows a newline in it may also change with time alone.
  using Definitions = std::map<TableName, std::string>;
  virtual Definitions definitions(const std::vector<TableName>& tables) = 0;
  // Whether reads of the table may have seen a later instant than the snapshot's.
  virtual bool has_moved(const Table& /*table*/) { return false; }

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
  virtual Cursors* cursors() { return nullptr; }
  virtual Census* census() { return nullptr; }
  virtual Installer* installer() { return nullptr; }
  virtual ChangeFeed* feed() { return nullptr; }
  virtual ChangeLog* log() { return nullptr; }
  virtual Intake* intake() { return nullptr; }
};

}  // namespace syncline
