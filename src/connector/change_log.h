#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "connector/installer.h"
#include "connector/read.h"

namespace syncline {

// Stands for a transaction of the log. 0 is for what concerns no one transaction.
using Ticket = std::uint64_t;

// Of a transaction, as against the present snapshot.
enum class Fate : std::uint8_t {
  In,
  Unsure,  // it has committed, but the snapshot may lack it
  Later,
  Never,
};

// What the log says of one row.
enum class Logged : std::uint8_t {
  Whole,  // all its cells
  Gone,   // its key
  Key,    // its key; the snapshot must say the rest
};

// Gets changes in the order in which they were made to each row. A table is named by its place among the readers.
class LogSink {
 public:
  virtual ~LogSink() = default;

  virtual void change(size_t table, Ticket ticket, Logged what, Row cells) = 0;
  // Any row may have changed. The reason ends a sentence that starts "it was compared in full, since".
  virtual void doubt(size_t table, Ticket ticket, const std::string& reason) = 0;
  virtual void truncate(size_t table, Ticket ticket) = 0;
};

struct LogReader {
  Table table;
  std::vector<Column> columns;  // as for a ReadRequest
  std::vector<size_t> key;      // places among them
  std::string position;         // empty if it has none
  bool is_trusted = false;      // its definition is as it was at the position
  bool wants_values = true;
};

// Optional: the log in which a Source's engine records each change.
//
// Each `read` goes as far as the snapshot. So a target that takes all of it is equal to the snapshot, and what the log
// leaves out can be read there. A position is before every transaction that its snapshot may lack, and perhaps before
// some that it has; those come again as keys only, since their rows may have been rewritten.
class ChangeLog {
 public:
  virtual ~ChangeLog() = default;

  // Call it just before Source::snapshot, or Plan::is_ready is false.
  virtual void expect() = 0;

  // The next three look at the snapshot.

  struct Lack {
    std::string what;
    std::string remedy;
  };
  // Settings and privileges.
  virtual std::vector<Lack> lacks() = 0;
  // It gives no statements. Its version is known only after a `plan` that is ready.
  virtual Installation examine(const Watch& watch) = 0;

  struct Subscription {
    Identity target;
    std::vector<TableName> wanted;
    std::function<bool(const TableName&)> leaves;  // of the tables that the target has had
    bool by_address = false;                       // also whatever database had that address
  };
  struct Plan {
    std::vector<std::string> statements;
    std::vector<std::string> notes;
    bool is_ready = true;  // otherwise: release the snapshot, `carry_out`, `expect`, and plan again in a new one
    bool starts_afresh = false;
  };
  virtual Plan plan(const Subscription& subscription) = 0;
  // It waits only a moment for a lock that writers would queue behind, and then throws ErrorKind::Contended. It may be
  // called again. What it has made to hold the log ends with this object, unless `acknowledge` is called.
  virtual void carry_out() = 0;

  // With `only_stands`, all readers are compared with the snapshot, and another run may be reading the log.
  virtual void start(std::vector<LogReader> readers, bool only_stands) = 0;
  // Once in each snapshot. Gives the position that goes with it.
  virtual std::string read(LogSink& sink) = 0;
  // For the tickets of the last read, and those that were not settled by the one before. Any thread may ask.
  [[nodiscard]] virtual Fate fate(Ticket ticket) const = 0;
  [[nodiscard]] virtual bool has_unsettled() const = 0;

  // The rest needs the snapshot released.

  // The source may forget what is before all of these.
  virtual void acknowledge(const std::vector<std::string>& positions) = 0;
  struct Lag {
    std::uint64_t behind_bytes = 0;    // of the last read
    std::uint64_t retained_bytes = 0;  // for us
  };
  virtual Lag lag() = 0;

  struct Hold {
    std::string name;
    std::string target;
    std::uint64_t retained_bytes = 0;
  };
  // For all targets; at any time.
  virtual std::vector<Hold> holds() { return {}; }
};

}  // namespace syncline
