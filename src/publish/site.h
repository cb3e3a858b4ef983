#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "apply/counts.h"
#include "config/options.h"
#include "data/table.h"

namespace syncline {

// Names one batch from a subscriber, or one export to it. The token is random, so a database that was restored cannot
// come to the same mark again by counting.
struct Mark {
  std::int64_t serial = 0;
  std::string token;

  bool operator==(const Mark&) const = default;
  static Mark after(std::int64_t serial);
};

enum class Direction : std::uint8_t { Both, Down, Up };  // down is from the publisher
constexpr std::string_view kDirections = "both|down|up";

// Items of one table; see publish/items.h.
struct Piece {
  TableName table;
  std::string items;
};

struct SiteStatus {
  // Empty until the first `define`.
  std::string subscriber_id;
  std::string name;
  bool is_copy = false;  // of the database that got this id

  Mark applied;              // its last export
  Mark acknowledged;         // the last batch that it knows the publisher to have
  std::vector<Mark> unsent;  // the batches after that
  std::string service_lock;
};

struct PublishedTable {
  Table table;
  std::vector<TableName> former_names;  // that no table has now
  Direction direction = Direction::Both;
  std::vector<std::string> sums;  // columns
  std::int64_t highest_key = 0;   // that the subscriber is known to have generated
  std::string sample;             // if its columns have changed: some items, by which to tell a renamed column
};

struct SiteDefinition {
  std::string subscriber_id;
  std::string name;
  int number = 0;
  int key_step = 0;
  bool adopts = false;
  bool rebuilds = false;  // forget what was agreed, so that every row counts as new
  std::int64_t retention_seconds = 0;
  std::vector<PublishedTable> tables;
  std::string publisher;  // its address; a remote site is not told
};

struct Collection {
  bool thorough = true;
  std::optional<DeleteLimit> max_delete;

  // For a subscriber that may have been restored: what the publisher has, and the time of the last change in that.
  struct Recovery {
    Mark imported;
    std::int64_t last_change = 0;
  };
  std::optional<Recovery> recovery;
};

struct Collected {
  std::vector<Mark> unsent;
  std::vector<TableName> unloaded;          // they need all their rows
  std::map<TableName, std::uint64_t> rows;  // as agreed now
};

// A batch that the subscriber made, or an export that it applied. It keeps both for a while.
struct JournalPart {
  bool is_export = false;
  std::int64_t serial = 0;
  std::int64_t ordinal = 0;
  // A table's first load is not kept. This stands for those from `serial` on, and has the rows as they are agreed now.
  bool is_first_load = false;
};

struct Offer {
  Mark mark;
  Mark imported;  // the last batch that its rows include
  size_t pieces = 0;
  std::vector<TableName> complete;  // a row of these that is in no piece is gone
  std::vector<TableName> filtered;
  std::optional<DeleteLimit> max_delete;
  bool recovers = false;  // ends the service lock
};

struct Applied {
  Counts counts;
  bool has_news = false;                    // it has something for the publisher at once
  std::map<TableName, std::uint64_t> rows;  // as agreed now
  std::vector<std::string> notes;
};

// All that a cycle asks of a subscriber. Only plain data crosses it, and rows are in the publisher's form. Any call may
// be lost, before or after it took effect, or arrive twice. One thread uses it at a time.
class Site {
 public:
  virtual ~Site() = default;

  virtual SiteStatus status() = 0;
  // Makes or changes its tables. Call it before the rest, and again when a definition changes. Gives notes.
  virtual std::vector<std::string> define(const SiteDefinition& definition) = 0;

  // Puts what its application has committed into a new batch, if there is anything.
  virtual Collected collect(const Collection& collection) = 0;
  // About how many rows it has changed that the publisher is not known to have. It needs no `define`, and writes
  // nothing.
  virtual std::uint64_t count_unsent() = 0;
  // In order, what came after these two. Gives nothing if some of that is no longer kept.
  virtual std::optional<std::vector<JournalPart>> journal(std::int64_t batch_serial, std::int64_t export_serial) = 0;
  virtual void fetch(const JournalPart& part, const std::function<void(const Piece&)>& take) = 0;
  virtual void acknowledge(const Mark& batch) = 0;

  // Pieces come in order, and show only at the commit. With `counted`, it says what this one is likely to change.
  virtual Counts stage(const Mark& export_mark, size_t index, const Piece& piece, bool counted) = 0;
  virtual Applied commit(const Offer& offer) = 0;

  virtual void lock(const std::string& reason) = 0;
  // Removes the triggers and the bookkeeping, and keeps the rows.
  virtual void leave() = 0;
};

}  // namespace syncline
