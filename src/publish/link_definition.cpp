#include <fmt/format.h>

#include "data/row_codec.h"
#include "publish/bindings.h"
#include "publish/link.h"
#include "publish/site_schema.h"

namespace syncline {
namespace {

std::string sample_of(Desk& desk, const Shared& table) {
  constexpr size_t kSampleRows = 500;
  Buffer items;
  size_t rows = 0;
  const Watcher::View view(desk.watcher, false);
  desk.source->read(
      {.table = table.live.table, .columns = table.live.columns, .filter = table.filter}, [&](Batch& batch) {
        for (size_t i = 0; i < batch.size() && rows++ < kSampleRows && items.size() < (size_t{4} << 20U); ++i)
          put_item(items, {.key = pack_cells(batch[i], table.live.key, batch.arena()),
                           .after = pack(batch[i], batch.arena())});
      });
  return std::string(items.view());
}

PublishedTable published(const Shared& table, const Subscriber& subscriber) {
  PublishedTable entry{.table = *table.live.table, .former_names = table.former_names, .direction = table.direction};
  for (size_t i = 0; i < table.live.columns.size(); ++i) {
    if (table.rules.policies[i] == Policy::Sum) entry.sums.push_back(table.live.columns[i].name);
  }
  const std::map<std::string, std::int64_t>& highest = subscriber.progress.highest_keys;
  if (const auto found = highest.find(key_of(table.name())); found != highest.end()) entry.highest_key = found->second;
  return entry;
}

}  // namespace

void Link::define(bool rebuilds) {
  Progress& progress = subscriber_.progress;
  SiteDefinition definition{subscriber_.settings.id,
                            subscriber_.name,
                            number_,
                            0,
                            subscriber_.settings.adopts,
                            rebuilds,
                            subscriber_.settings.retention_seconds};
  std::map<std::string, std::uint64_t> layouts;
  std::set<std::string> patterns;
  std::uint64_t version = 0;
  {
    const Pool<Desk>::Lease desk = publisher_.fresh_desk(subscriber_);
    std::vector<std::string> notes;
    const std::vector<Shared> tables = desk->shared_with(subscriber_, &notes);
    std::string all = fmt::format("{} {}", desk->watcher.version(), desk->publication.key_step);
    for (const auto& [entry, policy] : desk->publication.policies) all += entry + policy;
    version = hash_64(all) | 1U;
    if (version == defined_ && !rebuilds) return;
    check_policies(desk->publication.policies, desk->watcher.tables(), desk->names);
    for (const Shared& table : tables) follow_rename(desk->store, subscriber_, table);
    patterns = matching_patterns(*desk, subscriber_);
    std::ranges::move(notes, std::back_inserter(outcome_.notes));
    definition.publisher = desk->source->identity().address;
    definition.key_step = desk->publication.key_step;
    layouts_.clear();
    for (const Shared& table : tables) {
      const std::string name = key_of(table.name());
      layouts_.emplace_back(table.name(), layouts[name] = table.layout_hash());
      PublishedTable& entry = definition.tables.emplace_back(published(table, subscriber_));
      if (progress.layouts.contains(name) && progress.layouts[name] != layouts[name])
        entry.sample = sample_of(*desk, table);
      if (table.has_generated_key && !progress.layouts.contains(name))
        interleave_keys(*desk->target, *table.live.table, definition.key_step, Publication::kOwnNumber, 0);
    }
  }
  std::ranges::move(site_->define(definition), std::back_inserter(outcome_.notes));
  if (layouts != progress.layouts || patterns != progress.patterns)
    update([&](PublisherStore& /*store*/) {
      std::tie(progress.layouts, progress.patterns) = std::tie(layouts, patterns);
    });
  defined_ = version;
}

std::vector<Shared> Link::tables_at(Desk& desk) const {
  std::vector<Shared> tables = desk.shared_with(subscriber_);
  const auto layout = [](const Shared& table) { return std::pair(table.name(), table.layout_hash()); };
  if (!std::ranges::equal(tables, layouts_, {}, layout)) throw redefined_error();
  return tables;
}

}  // namespace syncline
