#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "connector/outlet.h"
#include "connector/read.h"
#include "connector/references.h"
#include "connector/schema.h"
#include "connector/state_store.h"
#include "data/table.h"

namespace syncline {

constexpr std::string_view kOwnPrefix = "_syncline_";
constexpr std::string_view kDeletedAt = "_syncline_deleted_at";
constexpr std::string_view kSyncedAt = "_syncline_synced_at";

enum class Operation : std::uint8_t {
  Insert,   // whole rows
  Update,   // whole rows, found by key; clears the mark of deletion
  Reclaim,  // as Update, for a key that the target takes as equal to one spelled otherwise; only over a marked row, if
            // the table has marks
  Mark,     // keys
  Erase,    // keys, or locators if there is no key
};

struct Destination {
  const Table* table = nullptr;
  std::vector<Column> columns;  // the cells of a whole row
  std::vector<size_t> key;      // positions in `columns`
  bool marks = false;           // the table has kDeletedAt and kSyncedAt

  [[nodiscard]] std::vector<Column> columns_of(Operation operation) const {
    if (operation != Operation::Mark && operation != Operation::Erase) return columns;
    std::vector<Column> part;
    part.reserve(key.size());
    for (const size_t position : key) part.push_back(columns[position]);
    return part;
  }
};

// A connection to a database that is written. One thread uses it at a time.
class Target {
 public:
  virtual ~Target() = default;

  virtual Identity identity() = 0;
  virtual std::vector<Table> tables() = 0;
  virtual Schema& schema() = 0;
  virtual StateStore& store() = 0;
  virtual References& references() = 0;
  // Whether a second connection can write while this one does.
  [[nodiscard]] virtual bool concurrent() const = 0;
  // Whether a second connection is sure to be served while this one has a transaction open.
  [[nodiscard]] virtual bool leaves_room() const { return concurrent(); }

  // Does nothing if a transaction is open.
  virtual void begin() = 0;
  // Durable when it returns. After an error it is unknown whether the transaction took effect.
  virtual void commit() = 0;
  // Also safe without a transaction or a connection.
  virtual void rollback() noexcept = 0;

  // Needs a transaction, and values that a Conversion into the columns' types has made. All rows are stored exactly,
  // or none is: an error of kind Refused says that some row is at fault.
  virtual void write(const Destination& destination, Operation operation, Rows rows) = 0;
  // Whether a refusal was for a value that must be unique.
  [[nodiscard]] virtual bool is_duplicate(const Error& refusal) const = 0;
  // Undoes these writes, and no others, if they throw a refusal.
  virtual void atomically(const std::function<void()>& writes) = 0;
  // Gives the number of rows erased. With temporal::kInfinity it erases every marked row.
  virtual std::uint64_t erase_marked(const Table& table, std::int64_t marked_before) = 0;

  virtual void erase(const TableName& table, const std::string& filter) = 0;

  // The history, if the database has one, notes this site as the origin of the writes that follow. Set it back to 0
  // before the commit.
  virtual void set_origin(int site) = 0;
  // A lock of this database that ends with the connection. Gives false if another has it. Where a connection is shared
  // with others, as through a pooler, it gives true and holds nothing.
  virtual bool try_lock(int number) = 0;
  virtual void unlock(int number) = 0;

  // As Source::read. In a transaction it sees that transaction's writes. The sink must not use this Target.
  virtual void read(const ReadRequest& request, const BatchSink& sink) = 0;
  virtual bool holds_rows(const TableName& table, const std::string& filter) = 0;

  // While this is on, a commit may become durable only with a later one. Turning it off makes all of them durable, or
  // throws. No transaction may be open.
  virtual void gather_commits(bool /*is_on*/) {}
  // From the next transaction on, the server ends one in which this process is silent for so long, if it can.
  virtual void limit_stalls(int /*seconds*/) {}
  // Call it first, if `read` must not answer from a cache.
  virtual void distrust_cache() {}

  virtual Outlet* outlet() { return nullptr; }
};

}  // namespace syncline
