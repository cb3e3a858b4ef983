#include <fmt/format.h>

#include "base/channel.h"
#include "base/thread_group.h"
#include "compare/row_comparer.h"
#include "data/row_codec.h"
#include "data/temporal.h"
#include "publish/site_parts.h"
#include "sync/guard.h"

namespace syncline {
namespace {

// In a Trace, and then in the flags of an item that is still in the subscriber's form.
constexpr unsigned kByApplication = Item::kTouched;
constexpr unsigned kWasSent = Item::kWasSent;

// Rows have left without an entry.
struct Miscounted {
  size_t table;
};

class Collector {
 public:
  Collector(const SiteParts& parts, const Collection& collection)
      : parts_(parts), collection_(collection), state_(parts.store.state), feed_(*parts.source.feed()) {
    if (!collection.recovery) return;
    const Mark& imported = collection.recovery->imported;
    went_back_ = is_copy_ || (imported != state_.acknowledged && std::ranges::count(state_.unsent, imported) == 0 &&
                              imported.serial >= state_.acknowledged.serial);
  }

  std::map<Tag, std::string> run() {
    while (true) {
      try {
        collect();
        return passed_;
      } catch (const Miscounted& miscounted) {
        doubted_.insert(miscounted.table);
      }
    }
  }

 private:
  struct Found {
    const Watched* watched = nullptr;
    std::optional<std::uint64_t> rows;
    bool changed = false;
    bool compared = false;
  };
  // Rows as they are now, in the subscriber's form.
  using TakeRows = std::function<void(size_t table, std::string_view items)>;

  void collect() {
    std::optional<Watcher::View> view;
    since_ =
        went_back_ ? "" : state_.position;  // after a restore it means nothing, and most of what it passed is purged
    found_.clear();
    position_.clear();
    if (!parts_.watcher.watched().empty()) {
      view.emplace(parts_.watcher);
      feed_.hold();
      position_ = feed_.position();
    }
    const bool has_moved = view && examine();
    if (!has_moved && !went_back_) return;
    if (parts_.target.leaves_room() && std::ranges::none_of(found_, [](auto& each) { return each.second.compared; })) {
      read_beside_freezing();
    } else {
      ItemSpool raw(state_.tables.size(), parts_.memory_bytes / 4);
      gather([&](size_t table, std::string_view items) {
        for (const Item& item : items_in(items)) raw.add(table, item);
      });
      view.reset();
      freeze([&](const TakeRows& take) {
        for (const auto& entry : found_)
          raw.chunks(entry.first, [&](std::string_view bytes, std::span<const Item>) { take(entry.first, bytes); });
      });
    }
    for (const auto& entry : found_) passed_[entry.second.watched->tag] = position_;
  }

  void read_beside_freezing() {
    using Chunk = std::pair<size_t, std::string>;
    Channel<Chunk> channel(4);
    ThreadGroup reader([&] { channel.close(); });
    reader.start([&] {
      gather([&](size_t table, std::string_view items) {
        if (Chunk chunk(table, items); !channel.send(chunk)) throw Error(ErrorKind::Cancelled, "stopped");
      });
      channel.close();
    });
    freeze([&](const TakeRows& take) {
      for (Chunk chunk; channel.receive(chunk); chunk = {}) take(chunk.first, chunk.second);
      reader.join();
    });
  }

  // The publisher has its unsent batches from before the restore.
  void go_on_from(const Mark& imported) {
    parts_.store.erase_batches_after(imported.serial);
    state_.unsent.clear();
    state_.is_copy = false;
    state_.acknowledged = imported;
  }

  // Gives whether anything has changed.
  bool examine() {
    std::vector<Tag> tags;
    for (const auto& entry : parts_.watcher.watched()) tags.push_back(entry.second.tag);
    const std::set<Tag> changed = feed_.changed(tags, state_.position);
    bool has_moved = !changed.empty();
    std::vector<TableName> names;
    for (const SiteTable& table : parts_.tables) {
      const auto entry = parts_.watcher.watched().find(table.live.table->name);
      if (entry == parts_.watcher.watched().end()) continue;
      const Watched& watched = entry->second;
      Found& found = found_[table.number] = {.watched = &watched, .changed = changed.contains(watched.tag)};
      const Tally tally = found.changed ? feed_.glance(watched.tag, state_.position) : Tally();
      found.compared = parts_.state_of(table).fingerprint != watched.fingerprint || tally.truncated || tally.cascaded ||
                       tally.unknown || went_back_ || doubted_.contains(table.number) ||
                       (watched.has_blind_spot && collection_.thorough);
      if (!found.compared && (found.changed || collection_.thorough))
        found.rows = feed_.recount(watched.watch, tally, "");
      if (found.changed || found.compared) names.push_back(table.live.table->name);
      has_moved = has_moved || found.compared || (found.rows && *found.rows != parts_.state_of(table).rows);
    }
    parts_.watcher.check(names);
    return has_moved;
  }

  void gather(const TakeRows& take) {
    for (SiteTable& table : parts_.tables) {
      const auto found = found_.find(table.number);
      if (found != found_.end() && (found->second.changed || found->second.compared))
        gather(table, found->second, take);
    }
  }

  void gather(SiteTable& table, const Found& found, const TakeRows& take) {
    KeyFold keys(table.live.key.size(), parts_.memory_bytes / 4);
    const std::int64_t sent_until =
        went_back_ && !is_copy_ && collection_.recovery ? collection_.recovery->last_change : temporal::kMinusInfinity;
    const auto note = [&](Row key, std::int64_t time, int origin) {
      if (origin == 0) {
        keys.add(key, {time, time <= sent_until ? kWasSent : kByApplication});
      } else if (parts_.watcher.has_other_triggers()) {
        keys.add(key);
      }
    };
    parts_.watcher.read_entries(*found.watched, since_, note, parts_.watcher.has_other_triggers() ? 0 : kFromPublisher);
    if (found.compared) compare(table, keys);
    keys.drain(8192, [&](Rows some, std::span<const Trace> traces) { read_rows(table, some, traces, take); });
  }

  // Adds the keys of the rows that are not as they were agreed.
  void compare(SiteTable& table, KeyFold& keys) {
    const size_t width = table.live.key.size();
    std::uint64_t deletes = 0;
    std::uint64_t inserts = 0;
    RowComparer comparer({.row_width = width, .handle_width = width, .memory_bytes = parts_.memory_bytes / 2},
                         [&](Difference difference, const RowPrint& /*print*/, Row key) {
                           deletes += difference == Difference::Extra ? 1 : 0;
                           inserts += difference == Difference::Missing ? 1 : 0;
                           keys.add(key);
                         });
    const Table& stored = *std::ranges::find(parts_.watcher.tables(), table.agreed().table().name, &Table::name);
    std::vector<Value> key;
    parts_.source.read({.table = &stored, .columns = stored.columns}, [&](Batch& batch) {
      for (size_t i = 0; i < batch.size(); ++i) {
        const Agreed agreed = table.decode_agreed(batch[i], batch.arena());
        if (!agreed.row) continue;
        const std::string_view theirs = table.key_of(*agreed.row, batch.arena());
        if (table.key_to_site(theirs, key, batch.arena()).empty())
          comparer.add_target({hash_128(pack(key, batch.arena())), agreed.settled}, false, key);
      }
    });
    parts_.source.read({.table = table.live.table, .columns = table.live.columns}, [&](Batch& batch) {
      parts_.environment.cancellation.check();
      for (size_t i = 0; i < batch.size(); ++i) {
        const std::string_view ours = pack_cells(batch[i], table.live.key, batch.arena());
        comparer.add_source({hash_128(ours), settled_hash(pack(batch[i], batch.arena()))}, unpack(ours, width));
      }
    });
    comparer.finish();
    guard_table(table.live.table->name, collection_.max_delete, parts_.state_of(table).rows, deletes, inserts);
  }

  void read_rows(const SiteTable& table, Rows keys, std::span<const Trace> traces, const TakeRows& take) {
    Buffer items;
    Arena arena;
    std::unordered_map<std::string_view, size_t> missing(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) missing[pack(keys[i], arena)] = i;
    const auto add = [&](std::string_view key, const Packed& row, size_t i) {
      put_item(items, {.key = key, .after = row, .time = traces[i].last, .flags = traces[i].flags});
      if (items.size() < parts_.memory_bytes / 32) return;
      take(table.number, items.view());
      items.clear();
    };
    const LiveTable& live = table.live;
    parts_.source.read({.table = live.table, .columns = live.columns, .key_columns = live.key_columns(), .keys = keys},
                       [&](Batch& batch) {
                         for (size_t i = 0; i < batch.size(); ++i) {
                           const auto found = missing.find(pack_cells(batch[i], live.key, batch.arena()));
                           if (found == missing.end()) continue;
                           add(found->first, pack(batch[i], batch.arena()), found->second);
                           missing.erase(found);
                         }
                       });
    for (const auto& [key, i] : missing) add(key, std::nullopt, i);
    if (items.size() > 0) take(table.number, items.view());
  }

  void freeze(const std::function<void(const TakeRows&)>& feed) {
    parts_.store.update([&] {
      if (went_back_ && collection_.recovery) go_on_from(collection_.recovery->imported);
      ItemSpool batch(state_.tables.size(), parts_.memory_bytes / 4);
      feed([&](size_t number, std::string_view items) {
        agree(*std::ranges::find(parts_.tables, number, &SiteTable::number), items_in(items), batch);
      });
      for (const auto& [number, found] : found_) {
        if (found.rows && *found.rows != state_.tables[number].rows) throw Miscounted{number};
        state_.tables[number].fingerprint = found.watched->fingerprint;
      }
      add_batch(parts_, batch);
      state_.position = position_;
    });
  }

  void agree(SiteTable& table, std::vector<Item> items, ItemSpool& batch) const {
    Arena arena;
    for (Item& item : items) {
      if (const std::string cause = table.key_to_publisher(item.key, arena); !cause.empty()) {
        item.flags |= Item::kUnfit;
        item.note = arena.keep(cause);
      }
    }
    const std::vector<Agreed> agreed = table.read_agreed(items, arena);
    for (size_t i = 0; i < items.size(); ++i) {
      if (const std::optional<Item> item = change_of(table, items[i], agreed[i], arena)) batch.add(table.number, *item);
    }
    parts_.state_of(table).rows += table.flush_agreed();
  }

  // Moves the agreed row up to the subscriber's, and gives what the publisher must hear.
  std::optional<Item> change_of(SiteTable& table, const Item& ours, const Agreed& agreed, Arena& arena) const {
    Item item{.key = ours.key,
              .before = agreed.row,
              .time = ours.time == 0 ? temporal::now() : ours.time,
              .flags = ours.flags & Item::kTouched};
    const SiteTable::Seen seen = ours.has(Item::kUnfit) ? SiteTable::Seen{.unfit = std::string(ours.note)}
                                                        : table.see(ours.after, agreed, arena);
    if (!seen.unfit.empty()) {
      item.flags |= Item::kUnfit;
      // Without a note, it says that the row is gone.
      if (ours.after) item.note = arena.keep(seen.unfit + '\n' + describe_row(ours.after, table.live.columns));
      return item;
    }
    item.after = seen.row;
    Agreed now = agreed;
    if (parts_.staging != 0 && agreed.staged != parts_.staging && seen.row != agreed.row) {
      now.staged = parts_.staging;
      now.former = agreed.row;
    }
    now.row = seen.row;
    now.settled = ours.after ? settled_hash(*ours.after) : 0;
    table.agree(item.key, agreed, now);
    if (seen.is_respelled || (agreed.row && agreed.settled == 0)) item.flags |= Item::kWantsEcho;
    if (ours.has(Item::kWasSent) && !ours.has(kByApplication)) item.flags |= Item::kWasSent;
    if (collection_.recovery) item.flags |= Item::kRecovered;
    if (went_back_ && (ours.has(kWasSent) || !ours.has(kByApplication) || is_copy_)) item.flags |= Item::kUnsure;
    return item.after != item.before || item.has(Item::kTouched | Item::kWantsEcho) ? std::optional(item)
                                                                                    : std::nullopt;
  }

  const SiteParts& parts_;
  const Collection& collection_;
  SiteState& state_;
  ChangeFeed& feed_;
  bool is_copy_ = state_.is_copy;  // the subscriber that it copies may send the same changes
  bool went_back_ = false;
  std::set<size_t> doubted_;
  std::map<size_t, Found> found_;
  std::string since_;
  std::string position_;
  std::map<Tag, std::string> passed_;
};

}  // namespace

void add_batch(const SiteParts& parts, ItemSpool& items) {
  if (items.total() == 0) return;
  SiteState& state = parts.store.state;
  const Mark mark = Mark::after((state.unsent.empty() ? state.acknowledged : state.unsent.back()).serial);
  const JournalPart part{.serial = mark.serial, .ordinal = ++state.ordinal};
  for (size_t table = 0; table < state.tables.size(); ++table)
    items.chunks(table, [&](std::string_view bytes, std::span<const Item> /*items*/) {
      parts.store.append(part, table, bytes);
    });
  state.unsent.push_back(mark);
}

std::map<Tag, std::string> collect_changes(const SiteParts& parts, const Collection& collection) {
  return Collector(parts, collection).run();
}

}  // namespace syncline
