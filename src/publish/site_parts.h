#pragma once

#include <deque>
#include <memory>

#include "publish/site_table.h"
#include "publish/watcher.h"

namespace syncline {

// The origin of what an export writes.
constexpr int kFromPublisher = 1;

// What the steps of a subscriber that is a database share.
struct SiteParts {
  Source& source;
  Target& target;
  SiteStore& store;
  Watcher& watcher;
  std::deque<SiteTable>& tables;  // the published ones
  const Environment& environment;
  size_t memory_bytes;
  std::int64_t retention_seconds;
  std::int64_t staging;  // stands for the export that is being staged; 0 if none is

  [[nodiscard]] SiteTableState& state_of(const SiteTable& table) const { return store.state.tables[table.number]; }
};

// Site::collect. Gives how far the history can then be purged.
std::map<Tag, std::string> collect_changes(const SiteParts& parts, const Collection& collection);

// Site::commit. Each part of `staged` is for the table with that number.
Applied apply_export(const SiteParts& parts, const Offer& offer, ItemSpool& staged);

// Puts items into the journal as a new batch, in the open update.
void add_batch(const SiteParts& parts, ItemSpool& items);

}  // namespace syncline
