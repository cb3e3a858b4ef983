#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/options.h"
#include "data/table.h"

namespace syncline {

// One of the streams in which a table's changes come. Those of one key are all in the same.
struct Partition {
  TableName table;
  int number = 0;

  auto operator<=>(const Partition&) const = default;
};
// An empty position is the beginning.
using Positions = std::map<Partition, std::string>;

// What a source without a catalogue may ask about its job while it takes a snapshot. This class itself knows no target.
class Briefing {
 public:
  explicit Briefing(const SyncOptions& options) : options_(options) {}
  virtual ~Briefing() = default;

  struct Recollection {
    std::vector<Column> columns;  // as the last run saw them; of a type, only `native`
    std::vector<std::string> key;
    std::vector<Column> target_columns;  // of a table that Syncline did not make
  };

  enum class Use : std::uint8_t {
    Look,     // at the tables' definitions
    Compare,  // with all rows as they are now; no state is kept
    Feed,
  };

  [[nodiscard]] const SyncOptions& options() const { return options_; }
  [[nodiscard]] virtual Use use() const { return Use::Look; }
  [[nodiscard]] virtual bool takes(const Table& /*table*/) const { return true; }
  // Columns are named as the user did.
  [[nodiscard]] virtual TableOptions options_of(const TableName& /*table*/) {
    return TableOptions::from(combined({}, options_.each_table));
  }
  [[nodiscard]] virtual std::vector<TableName> fed_tables() const { return {}; }
  virtual Recollection recall(const TableName& /*table*/) { return {}; }
  // What a user has chosen for this column in the target.
  virtual std::optional<Type> wanted_type(const TableName& /*table*/, const std::string& /*column*/) {
    return std::nullopt;
  }

  // The last Reading::state that was committed, if the target still has what came with it.
  virtual std::string state() { return ""; }
  // Whether the last read was. A day without a sign of that must not sweep the table.
  virtual bool was_incremental() { return false; }
  // Under Reading::keeps_ids. An id is the text forms of a key's cells, with U+001F between them.
  virtual bool is_known(const TableName& /*table*/, const std::string& /*id*/) { return false; }
  virtual std::vector<std::string> known_ids(const TableName& /*table*/, std::int64_t /*known_before*/) { return {}; }

  // Under Reading::is_shared. The name is the same for all runs that feed one target.
  virtual std::string target_name() { return ""; }
  // Gives what has been committed. With `fences`, the run that had one of them can commit no more of it.
  virtual Positions take_over(const std::vector<Partition>& /*partitions*/, bool /*fences*/) { return {}; }

 private:
  const SyncOptions& options_;
};

// Optional, for a Source that learns its tables from their rows. It takes no ReadRequest's filter, keys or spans.
class Intake {
 public:
  // Of the last snapshot.
  struct Reading {
    bool is_incremental = false;  // its rows are changes, in order, so a row that is not among them stays
    // Of an incremental read, the tables that came in full. If there are any, its rows must be safe to apply twice,
    // since the state then commits after them.
    std::set<TableName> whole;
    std::set<TableName> silent;  // listed only for the names of their columns, as far as those are known
    bool keeps_ids = false;
    std::string state;       // commits with the rows
    bool is_shared = false;  // other runs may be writing other partitions of its tables
    Positions positions;     // of partitions that it has taken over; they commit with the rows
    bool has_more = false;   // once this is acknowledged, the next snapshot goes on from it
    std::int64_t as_of = 0;  // when it was complete, if it knows; see data/temporal.h
    std::vector<std::string> notes;
  };

  virtual ~Intake() = default;

  // Call it before each snapshot, which is the only time that the briefing is used.
  virtual void brief(Briefing& briefing) = 0;
  [[nodiscard]] virtual const Reading& reading() const = 0;
  // The target has the rows and the state of the last snapshot for good.
  virtual void acknowledge() {}
  // Under Reading::has_more: waits a moment, and gives whether another snapshot is worth taking.
  virtual bool await() { return true; }
};

}  // namespace syncline
