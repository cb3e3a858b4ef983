#include "base/crash_point.h"
#include "base/thread_group.h"
#include "publish/head_start.h"
#include "publish/link.h"

namespace syncline {
namespace {

void defer_keys(PublisherStore& store, Subscriber& subscriber, const Outgoing& out) {
  for (const auto& [table, keys] : out.deferred) store.add_resends(subscriber, table, keys, true);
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

void run_side_by_side(const LinkOptions::Work& first, const LinkOptions::Work& second) {
  ThreadGroup threads([] {});
  threads.start(first);
  threads.run(second);
  threads.join();
}

// A part without a serial is none; importing that only tries the parked rows again.
Incoming Link::fetch(const JournalPart& part) {
  std::vector<TableName> names;
  names.reserve(layouts_.size());
  for (const auto& entry : layouts_) names.push_back(entry.first);
  Incoming incoming(std::move(names), options_.memory_bytes / 4);
  if (part.serial != 0) site_->fetch(part, [&](const Piece& piece) { incoming.add(piece); });
  return incoming;
}

void Link::import_part(Incoming incoming, Importer::Settings settings, const std::function<void()>& advance) {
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

// With `head_start`, the export that it has read may go while a backlog is imported.
// NOLINTNEXTLINE(misc-no-recursion): the inner call has no head start, and so goes no deeper
void Link::import_new(const Collection& collection, Importer::Mode mode, HeadStart* head_start) {
  Progress& progress = subscriber_.progress;
  Collected collected = site_->collect(collection);
  const std::vector<Mark>& unsent = collected.unsent;
  site_rows_ = std::move(collected.rows);
  unloaded_ = {collected.unloaded.begin(), collected.unloaded.end()};
  crash_point("collected");
  bool has_imported = false;
  bool has_news = false;
  for (const Mark& batch : unsent) {
    if (batch.serial <= progress.imported.serial) continue;
    Incoming incoming = fetch({.serial = batch.serial});
    std::optional<Outgoing> crossing;
    if (head_start != nullptr && batch == unsent.back()) crossing = read_crossing(incoming, *head_start);
    const auto take = [&] { import_part(std::move(incoming), {.mode = mode}, [&] { progress.imported = batch; }); };
    if (crossing) {
      has_news = deliver(*crossing, std::nullopt, take);
    } else {
      take();
    }
    has_imported = true;
  }
  if (has_news) {
    import_new(collection, mode);
    return;
  }
  if (!has_imported && progress.waiting > 0 && collection.thorough && mode == Importer::Mode::Usual)
    import_part(fetch({}), {}, [] {});
  if (!unsent.empty()) site_->acknowledge(progress.imported);
  if (progress.waiting > 0 && mode == Importer::Mode::Usual) clear_conflicts();
}

// An export that has nothing to do with a batch comes out the same before that is imported as after.
std::optional<Outgoing> Link::read_crossing(Incoming& incoming, HeadStart& head_start) {
  if (incoming.size() < options_.fewest_to_cross || !incoming.is_plain() || subscriber_.progress.waiting > 0 ||
      !unloaded_.empty())
    return std::nullopt;
  Outgoing* early = head_start.result();
  if (early == nullptr || early->is_partial || early->items.total() < options_.fewest_to_cross) return std::nullopt;
  Outgoing out = read_export({.early = early, .incoming = incoming.sorted_hashes()});
  if (out.meets_incoming || !out.complete.empty() || !out.rows.empty() || out.items.total() == 0 ||
      out.items.total() > options_.export_limit.value_or(SIZE_MAX))
    return std::nullopt;
  head_start.forget();
  return out;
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

Outgoing Link::read_export(ExportRequest request) {
  request.thorough = thorough_;
  request.memory_bytes = options_.memory_bytes;
  const Pool<Desk>::Lease desk = publisher_.fresh_desk(subscriber_);
  return read_outgoing(*desk, subscriber_, tables_at(*desk), request);
}

std::set<TableName> Link::export_once(std::set<TableName> complete, const std::optional<Resumption>& resumption,
                                      HeadStart* head_start) {
  complete.insert(unloaded_.begin(), unloaded_.end());
  Outgoing out =
      read_export({.complete = std::move(complete), .early = head_start != nullptr ? head_start->result() : nullptr});
  if (head_start != nullptr) head_start->forget();
  caught_up_ = out.delivery.time;
  const bool sends = out.items.total() > 0 || !out.complete.empty() || resumption;
  const bool has_news = sends && deliver(out, resumption);
  if (!sends && out.has_passed_entries) {
    update([&](PublisherStore& store) {
      subscriber_.progress.confirmed.position = out.delivery.position;
      defer_keys(store, subscriber_, out);
    });
  }
  std::set<TableName> miscounted;
  for (const auto& [table, rows] : out.rows) {
    if (site_rows_.contains(table) && site_rows_[table] != rows) miscounted.insert(table);
  }
  if (has_news) {
    import_new({thorough_, options_.max_delete}, Importer::Mode::Usual);
  } else if (sends && subscriber_.progress.waiting > 0) {
    clear_conflicts();
  }
  return miscounted;
}

bool Link::deliver(Outgoing& out, const std::optional<Resumption>& resumption, const LinkOptions::Work& meanwhile) {
  Progress& progress = subscriber_.progress;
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
    defer_keys(store, subscriber_, out);
    if (subscriber_.is_remote()) note_holdings(store, subscriber_, out);
    log(export_log_, store);
  });
  stage(out, offer);
  crash_point("staged");
  Applied applied;
  const auto commit = [&] {
    applied = site_->commit(offer);
    crash_point("exported");
    export_log_.counts += applied.counts;
    outcome_.exported += applied.counts;
  };
  meanwhile ? options_.side_by_side(commit, meanwhile) : commit();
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
  return applied.has_news;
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
  import_new({thorough_, options_.max_delete}, Importer::Mode::Usual, &head_start);
  std::set<TableName> wrong = export_once({}, std::nullopt, &head_start);
  if (!wrong.empty()) export_once(std::move(wrong), std::nullopt);
}

}  // namespace syncline
