#include <fmt/format.h>

#include "base/crash_point.h"
#include "data/row_codec.h"
#include "data/temporal.h"
#include "publish/bindings.h"
#include "publish/exporter.h"
#include "publish/head_start.h"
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

void note_holdings(PublisherStore& store, const Subscriber& subscriber, Outgoing& out) {
  for (const size_t table : out.with_filters) {
    out.items.chunks(table, [&](std::string_view /*bytes*/, std::span<const Item> items) {
      std::vector<std::uint64_t> hashes;
      for (const Item& item : items) {
        if (item.after) hashes.push_back(hash_of_key(out.tables[table], item.key));
      }
      store.holdings.add(subscriber, std::move(hashes));
    });
  }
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

// A part without a serial is none; then only the parked rows are tried again.
void Link::import_part(const JournalPart& part, Importer::Settings settings, const std::function<void()>& advance) {
  std::vector<TableName> names;
  names.reserve(layouts_.size());
  for (const auto& entry : layouts_) names.push_back(entry.first);
  Incoming incoming(std::move(names), options_.memory_bytes / 4);
  if (part.serial != 0) site_->fetch(part, [&](const Piece& piece) { incoming.add(piece); });
  const Pool<Desk>::Lease desk = publisher_.fresh_desk(subscriber_);
  const std::vector<Shared> tables = tables_at(*desk);
  settings.is_staging = is_staging_;
  settings.memory_bytes = options_.memory_bytes / 2;
  LogEntry entry = import_log_;
  const auto conclude = [&](const Importer::Result& done) {
    advance();
    subscriber_.progress.last_change = std::max(subscriber_.progress.last_change, done.last_change);
    entry.counts += done.counts;
    entry.last_transaction = std::max(entry.last_transaction, done.last_change);
    log(entry, desk->store);
  };
  std::optional<Importer::Result> outcome;
  while (!outcome) outcome = Importer(*desk, subscriber_, tables, settings).run(incoming, conclude);
  const Importer::Result& result = *outcome;
  import_log_ = entry;
  outcome_.imported += result.counts;
  outcome_.conflicts += result.conflicts;
}

void Link::import_new(const Collection& collection, Importer::Mode mode) {
  Progress& progress = subscriber_.progress;
  Collected collected = site_->collect(collection);
  const std::vector<Mark>& unsent = collected.unsent;
  site_rows_ = std::move(collected.rows);
  unloaded_ = {collected.unloaded.begin(), collected.unloaded.end()};
  crash_point("collected");
  bool has_imported = false;
  for (const Mark& batch : unsent) {
    if (batch.serial <= progress.imported.serial) continue;
    import_part({.serial = batch.serial}, {.mode = mode}, [&] { progress.imported = batch; });
    has_imported = true;
  }
  if (!has_imported && progress.waiting > 0 && collection.thorough && mode == Importer::Mode::Usual)
    import_part({}, {}, [] {});
  if (!unsent.empty()) site_->acknowledge(progress.imported);
  if (progress.waiting > 0 && mode == Importer::Mode::Usual) clear_conflicts();
}

// Each export tries all refused rows again, and the subscriber has now said which it still refuses. What a sum awaits
// may have come from another subscriber.
void Link::clear_conflicts() {
  const Pool<Desk>::Lease desk = publisher_.desk();
  std::vector<std::int64_t> cleared;
  std::vector<Conflict> changed;
  std::optional<Arrived> arrived;
  for (Conflict& conflict : desk->store.conflicts.waiting_at(number_)) {
    if (conflict.kind == ConflictKind::AtSubscriber && conflict.tried < subscriber_.progress.confirmed.mark.serial)
      cleared.push_back(conflict.id);
    if (conflict.awaited.empty()) continue;
    if (!arrived) arrived.emplace(desk->store);
    if (std::erase_if(conflict.awaited, [&](RelayId id) { return arrived->has(id); }) == 0) continue;
    conflict.awaited.empty() ? cleared.push_back(conflict.id) : changed.push_back(std::move(conflict));
  }
  if (cleared.empty() && changed.empty()) return;
  desk->store.update(subscriber_, [&] {
    for (const std::int64_t id : cleared) desk->store.conflicts.remove(id);
    desk->store.conflicts.replace(changed);
    subscriber_.progress.waiting -= std::ssize(cleared);
  });
}

std::set<TableName> Link::export_once(std::set<TableName> complete, const std::optional<Resumption>& resumption,
                                      std::optional<Outgoing> early) {
  Progress& progress = subscriber_.progress;
  complete.insert(unloaded_.begin(), unloaded_.end());
  Outgoing out = [&] {
    const Pool<Desk>::Lease desk = publisher_.fresh_desk(subscriber_);
    return read_outgoing(*desk, subscriber_, tables_at(*desk),
                         {std::move(complete), thorough_, options_.memory_bytes, false, early ? &*early : nullptr});
  }();
  early.reset();
  const auto defer = [&](PublisherStore& store) {
    for (const auto& [table, keys] : out.deferred) store.add_resends(subscriber_, table, keys, true);
  };
  const auto miscounted = [&] {
    std::set<TableName> tables;
    for (const auto& [table, rows] : out.rows) {
      if (site_rows_.contains(table) && site_rows_[table] != rows) tables.insert(table);
    }
    return tables;
  };
  caught_up_ = out.delivery.time;
  if (out.items.total() == 0 && out.complete.empty() && !resumption) {
    if (!out.has_passed_entries) return miscounted();
    update([&](PublisherStore& store) {
      progress.confirmed.position = out.delivery.position;
      defer(store);
    });
    return miscounted();
  }

  Offer offer{
      .mark = out.delivery.mark = Mark::after(resumption ? resumption->after_serial : progress.confirmed.mark.serial),
      .imported = progress.imported,
      .complete = out.complete,
      .filtered = out.filtered,
      .max_delete = resumption ? resumption->max_delete : options_.max_delete,
      .recovers = resumption.has_value()};
  export_log_.last_transaction = std::max(export_log_.last_transaction, out.last_transaction);
  update([&](PublisherStore& store) {
    progress.offered = out.delivery;
    defer(store);
    if (subscriber_.is_remote()) note_holdings(store, subscriber_, out);
    log(export_log_, store);
  });
  stage(out, offer);
  crash_point("staged");
  Applied applied = site_->commit(offer);
  crash_point("exported");
  export_log_.counts += applied.counts;
  outcome_.exported += applied.counts;
  std::ranges::move(applied.notes, std::back_inserter(outcome_.notes));
  site_rows_ = std::move(applied.rows);
  unloaded_.clear();
  update([&](PublisherStore& store) {
    store.confirm(subscriber_);
    if (offer.recovers) {
      subscriber_.service_lock.clear();
      subscriber_.active = true;
      progress.gap.reset();
    }
  });
  std::set<TableName> wrong = miscounted();
  if (applied.has_news) {
    import_new({thorough_, options_.max_delete}, Importer::Mode::Usual);
  } else if (progress.waiting > 0) {
    clear_conflicts();
  }
  return wrong;
}

// The subscriber's own changes do not wait behind a long export.
void Link::stage(Outgoing& out, Offer& offer) {
  const size_t limit = offer.recovers ? SIZE_MAX : options_.export_limit.value_or(SIZE_MAX);
  const bool pauses = out.items.total() > limit;
  const bool is_long = pauses || out.items.total() > 100'000;
  LogEntry running = export_log_;
  size_t since_pause = 0;
  Stopwatch since_log;
  const auto pause = [&] {
    update([&](PublisherStore& store) { log(running, store); });
    since_log = {};
    crash_point("piece-staged");
  };
  is_staging_ = true;
  for (size_t table = 0; table < out.tables.size(); ++table) {
    const bool is_new = unloaded_.contains(out.tables[table]);
    out.items.chunks(
        table,
        [&](std::string_view bytes, std::span<const Item> items) {
          if (pauses && since_pause + items.size() > limit) {
            pause();
            import_new({false, options_.max_delete}, Importer::Mode::Usual);
            since_pause = 0;
          }
          running.counts +=
              site_->stage(offer.mark, offer.pieces++, {out.tables[table], std::string(bytes)}, is_long && !is_new);
          running.counts.inserted += is_new ? items.size() : 0;
          since_pause += items.size();
          if (since_log.seconds() > 1) pause();
        },
        limit);
  }
  if (is_long) pause();
  is_staging_ = false;
}

// The publisher would be idle while the subscriber collects a backlog.
void Link::exchange() {
  HeadStart head_start(options_.head_start_delay, [this, subscriber = subscriber_] {
    const Pool<Desk>::Lease desk = publisher_.fresh_desk(subscriber);
    return read_outgoing(*desk, subscriber, tables_at(*desk), {{}, thorough_, options_.memory_bytes / 2, true});
  });
  import_new({thorough_, options_.max_delete}, Importer::Mode::Usual);
  std::set<TableName> wrong = export_once({}, std::nullopt, head_start.take());
  if (!wrong.empty()) export_once(std::move(wrong), std::nullopt);
}

}  // namespace syncline
