#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "data/table.h"

namespace syncline {

struct StoredTable {
  std::string id;
  std::string definition;
  std::int64_t epoch = 0;  // of its stream 0; only read
};

struct StoredStream {
  int part = 0;  // 0 is the table's own; higher ones belong to the writers of a first load
  std::int64_t epoch = 0;
  std::string checkpoint;
};

struct Standing {
  std::vector<StoredStream> streams;
  bool holds_rows = false;
};

struct Reject {
  std::string table;
  std::string key;     // a JSON object; empty of members if the table has no key
  std::string values;  // a JSON object
  std::string cause;
  std::int64_t time = 0;  // see data/temporal.h
};

struct StoredRun {
  std::string table_id;
  std::int64_t started = 0;  // see data/temporal.h
  std::string outcome;
};

// A Target's bookkeeping. It stores what it is given and knows no meaning. Changes belong to the target's open
// transaction. Until `install` it reads as empty.
class StateStore {
 public:
  virtual ~StateStore() = default;

  // 0 if nothing is installed.
  virtual int format() = 0;
  // Call it outside a transaction.
  virtual void install(int format) = 0;
  virtual void uninstall() = 0;

  virtual std::vector<StoredTable> tables() = 0;
  virtual void put_table(const std::string& table_id, const std::string& definition) = 0;
  // With its streams, rejects and runs.
  virtual void remove_table(const std::string& table_id) = 0;

  virtual std::vector<StoredStream> streams(const std::string& table_id) = 0;
  // For tables by their ids, in one round trip, what `streams` and Target::holds_rows would give. It may leave any out.
  virtual std::map<std::string, Standing> standings(const std::map<std::string, TableName>& /*tables*/) { return {}; }
  // False if it exists.
  virtual bool add_stream(const std::string& table_id, int part, std::int64_t epoch) = 0;
  // Raises the epoch by one, and holds off others until the transaction ends. False if it is not `epoch` now.
  virtual bool advance_stream(const std::string& table_id, int part, std::int64_t epoch) = 0;
  virtual void put_checkpoint(const std::string& table_id, int part, const std::string& checkpoint) = 0;
  virtual void remove_stream(const std::string& table_id, int part) = 0;

  // Bytes that go with a table's checkpoint, and change less often. Empty if there are none.
  virtual std::string annex(const std::string& table_id) = 0;
  virtual void put_annex(const std::string& table_id, const std::string& bytes) = 0;

  virtual void add_rejects(const std::string& table_id, std::span<const Reject> rejects) = 0;
  virtual void clear_rejects(const std::string& table_id) = 0;
  // By Reject::key.
  virtual void remove_rejects(const std::string& table_id, std::span<const std::string> keys) = 0;
  virtual std::uint64_t count_rejects(const std::string& table_id) = 0;
  virtual void list_rejects(const std::function<void(const Reject&)>& visit) = 0;
  virtual std::map<std::string, std::uint64_t> count_rejects() = 0;

  // All started at one time, and each replaces its like. Then it keeps only the latest `kept` of each table.
  virtual void add_runs(std::span<const StoredRun> runs, size_t kept) = 0;
  // Latest first.
  virtual std::vector<StoredRun> runs() = 0;
};

}  // namespace syncline
