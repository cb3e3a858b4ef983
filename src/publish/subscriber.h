#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <limits>
#include "publish/merge.h"
#include "publish/names.h"
#include "publish/site.h"

namespace syncline {

// What holds for all subscribers of one publisher.
struct Publication {
  static constexpr int kOwnNumber = 1;
  static constexpr int kMostSites = 9'999;

  int key_step = 100;
  int last_number = kOwnNumber;
  std::map<std::string, std::string> policies;  // by TABLE or TABLE.COLUMN
  FormerNames former_names;

  bool operator==(const Publication&) const = default;
  [[nodiscard]] MergeRules rules_for(const Table& table, const Names& names) const;
};

struct SubscriberSettings {
  std::string id;              // random; its database keeps it too
  std::string sealed_address;  // see publish/sealed_address.h
  std::vector<std::string> tables;
  std::vector<std::string> excludes;
  // Each by a pattern of tables; a later one wins.
  std::vector<std::pair<std::string, std::string>> filters;
  std::vector<std::pair<std::string, Direction>> directions;
  bool adopts = false;
  std::int64_t retention_seconds = std::int64_t{7} * 86'400;
};

// What the subscriber has of the publisher.
struct Delivery {
  Mark mark;
  std::string position;  // in the publisher's history
  std::int64_t time = 0;
  std::map<std::string, std::uint64_t> fingerprints;  // by table; one that differs needs all its rows
};

// After the publisher was restored: the part of the subscriber's journal that is yet to be brought back.
struct Gap {
  std::vector<std::pair<std::int64_t, std::int64_t>> batches;  // the first and last of each stretch
  std::int64_t after_export = std::numeric_limits<std::int64_t>::max();
  std::int64_t replayed = 0;  // an ordinal

  bool operator==(const Gap&) const = default;
  [[nodiscard]] std::int64_t after_batch() const {
    return batches.empty() ? std::numeric_limits<std::int64_t>::max() : batches[0].first - 1;
  }
  [[nodiscard]] bool holds(const JournalPart& part) const;
};

struct Progress {
  Mark imported;
  std::int64_t last_change = 0;  // in what was imported, by the subscriber's clock
  Delivery confirmed;
  std::optional<Delivery> offered;  // and perhaps applied
  std::optional<Gap> gap;

  std::map<std::string, std::int64_t> highest_keys;  // by table
  std::map<std::string, std::uint64_t> layouts;      // by table, as last defined there
  std::set<std::string> patterns;                    // of its settings, those that matched a table then
  std::int64_t cycles = 0;
  std::int64_t last_id = 0;  // of its rows in the publisher's other tables
  std::int64_t waiting = 0;  // conflicts
  bool has_resends = false;
};

struct Subscriber {
  std::string name;
  int number = 0;
  std::string description;
  std::string address;  // without secrets
  bool active = true;
  std::string service_lock;  // the reason
  SubscriberSettings settings;
  Progress progress;
  std::int64_t epoch = 0;

  [[nodiscard]] bool takes(const Table& table, const Names& names) const;
  [[nodiscard]] std::string filter_of(const TableName& table, const Names& names) const;
  [[nodiscard]] Direction direction_of(const TableName& table, const Names& names) const;
  // Then the publisher holds it to its own tables and rows.
  [[nodiscard]] bool is_remote() const { return address.starts_with("site:"); }
  [[nodiscard]] bool is_new() const { return progress.confirmed.mark.serial == 0 && progress.imported.serial == 0; }
  // The export that is being staged, or else the next.
  [[nodiscard]] std::int64_t next_export() const { return progress.confirmed.mark.serial + 1; }
};

// Tells tables apart in the maps above, whatever their names hold.
std::string key_of(const TableName& table);

}  // namespace syncline
