#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "publish/layout.h"
#include "publish/site.h"
#include "state/own_table.h"

namespace syncline {

// What a TableRecord names as the source of a subscriber's table.
constexpr auto kPublisherSource = "publisher";

// What a subscriber remembers of one table.
struct SiteTableState {
  TableName name;  // at the publisher
  TableName local;
  std::vector<std::string> local_columns;
  std::vector<Layout> layouts;  // the last is the present one
  std::vector<std::string> key;
  bool has_integer_key = false;
  Direction direction = Direction::Both;
  bool loaded = false;
  std::int64_t loaded_by = 0;  // an export
  bool published = true;
  std::uint64_t rows = 0;         // as agreed
  std::uint64_t fingerprint = 0;  // of its capture, at the last collection

  bool operator==(const SiteTableState&) const = default;
};

struct SiteState {
  std::string subscriber_id;
  std::string database;  // its Identity then
  bool is_copy = false;  // of another subscriber, and what it has changed since is yet to be collected
  Mark applied;
  Mark acknowledged;
  std::vector<Mark> unsent;
  std::string position;  // in its own history
  std::int64_t ordinal = 0;
  // The journal lacks these and all before them.
  std::int64_t pruned_batch = 0;
  std::int64_t pruned_export = 0;
  std::int64_t pruned_at = 0;
  std::vector<SiteTableState> tables;  // a table's place is its number, for good
};

// A subscriber's bookkeeping, apart from the agreed rows.
class SiteStore {
 public:
  explicit SiteStore(Target& target);

  // Gives false, and a blank state, if nothing is installed.
  bool load();
  // Outside a transaction.
  void install();
  void uninstall();

  // In one transaction with the state. Throws ErrorKind::Contended if another process has written since `load`. After
  // a failure, the state is as it was.
  void update(const std::function<void()>& work);

  void append(const JournalPart& part, size_t table, std::string_view items);
  void read(const JournalPart& part,
            const std::function<void(size_t table, size_t layout, std::string_view items)>& take);
  std::vector<JournalPart> parts(std::int64_t batch_serial, std::int64_t export_serial);
  void erase_batches_after(std::int64_t serial);
  void erase_journal() { journal_.erase("1 = 1"); }
  // Does something at most once an hour.
  void prune(std::int64_t retention_seconds);

  SiteState state;
  std::string name;
  std::string service_lock;

 private:
  Target& target_;
  OwnTable site_;
  OwnTable journal_;
  bool installed_ = false;
  std::int64_t epoch_ = 0;
  std::int64_t pieces_ = 0;  // appended in this transaction
};

}  // namespace syncline
