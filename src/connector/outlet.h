#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "config/options.h"
#include "connector/read.h"
#include "data/batch.h"
#include "data/table.h"

namespace syncline {

// Optional, for a Target that can be neither read nor changed in place. Its StateStore is beside it, and the rest of
// Target does nothing. A ledger of keys stands in for its rows.
class Outlet {
 public:
  enum class Status : std::uint8_t { Added, Modified, Deleted };

  struct Traits {
    bool takes_changes = false;  // at least once; otherwise each table comes whole and replaces the last
    bool holds_one_table = false;
    bool takes_any_source = false;  // otherwise a table belongs to the one that fed it first
    std::filesystem::path folder;   // for ledgers; empty if nothing is remembered
  };

  // Of one change, which is sent again in the next run.
  struct Refusal {
    size_t row = 0;
    std::string cause;
  };

  class Writer {
   public:
    virtual ~Writer() = default;
    // With changes, each row has a status, and a deleted one has only its key.
    virtual std::vector<Refusal> write(Rows rows, std::span<const Status> statuses) = 0;
    // A whole table shows only now, and is durable.
    virtual void finish() = 0;
  };

  virtual ~Outlet() = default;

  [[nodiscard]] virtual Traits outlet_traits() const = 0;
  // Before anything is written, to the store too. Throws ErrorKind::Contended if another run is at work.
  virtual void start(const SyncOptions& options) = 0;
  // Throws if it would replace what Syncline did not write. With `repairs`, it replaces what has been changed since.
  virtual std::unique_ptr<Writer> open(const Table& table, const TableOptions& options, bool repairs) = 0;
  // Changes count as delivered when this has returned. Call it also after a failure.
  virtual void end() {}
  // After `start`: where the rows come from.
  virtual void expect(const Identity& /*source*/) {}
  // Of one that takes changes: whether it needs every row again. It says so until `open`'s writer has finished.
  virtual bool wants_all(const TableName& /*table*/) { return false; }
  // Whether a whole table is as it was written.
  virtual bool is_intact(const TableName& /*table*/, const TableOptions& /*options*/) { return true; }
};

}  // namespace syncline
