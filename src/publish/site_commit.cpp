#include <future>

#include "compare/row_comparer.h"
#include "data/row_codec.h"
#include "data/temporal.h"
#include "publish/site_parts.h"
#include "publish/sums.h"
#include "sync/guard.h"

namespace syncline {
namespace {

// A subscriber decides no conflict. Where its application has changed a column that the publisher changed too, it keeps
// both its value and the agreed one, and so the publisher finds the conflict at the next import.
class ExportApplier final : Applier::Client {
 public:
  ExportApplier(const SiteParts& parts, const Offer& offer)
      : parts_(parts),
        offer_(offer),
        journal_(parts.store.state.tables.size(), parts.memory_bytes / 8),
        refusals_(parts.store.state.tables.size(), parts.memory_bytes / 8) {}

  Applied run(ItemSpool& staged) {
    std::vector<const LiveTable*> tables;
    tables.reserve(parts_.tables.size());
    for (const SiteTable& table : parts_.tables) tables.push_back(&table.live);
    Applier applier(parts_.target, parts_.watcher.tables(), tables, parts_.memory_bytes / 2);
    for (const SiteTableState& state : parts_.store.state.tables) {
      if (!state.published && std::ranges::count(tables, state.local, [](auto* t) { return t->table->name; }) == 0)
        applier.overlook(state.local);
    }
    for (size_t index = 0; index < tables.size(); ++index) {
      if (is_complete(parts_.tables[index]) && parts_.state_of(parts_.tables[index]).rows > 0) {
        add_differences(index, staged, applier);
        continue;
      }
      staged.chunks(parts_.tables[index].number, [&](std::string_view /*bytes*/, std::span<const Item> items) {
        for (const Item& item : items) {
          if (!item.has(Item::kWithheld)) applier.add(index, item);
        }
      });
    }
    Applied applied;
    parts_.store.update([&] {
      parts_.target.set_origin(kFromPublisher);
      applied.counts = applier.run(*this);
      parts_.target.set_origin(0);
      conclude(applied);
    });
    return applied;
  }

 private:
  struct Plan {
    Agreed before;
    Agreed after;
    std::string_view key;  // in the subscriber's form
  };

  [[nodiscard]] bool is_complete(const SiteTable& table) const {
    return std::ranges::count(offer_.complete, parts_.state_of(table).name) > 0;
  }

  void conclude(Applied& applied) {
    SiteState& state = parts_.store.state;
    const JournalPart part{.is_export = true, .serial = offer_.mark.serial, .ordinal = ++state.ordinal};
    for (const SiteTable& table : parts_.tables) {
      journal_.chunks(table.number, [&](std::string_view bytes, std::span<const Item> /*items*/) {
        parts_.store.append(part, table.number, bytes);
      });
      SiteTableState& now = parts_.state_of(table);
      if (is_complete(table) && !std::exchange(now.loaded, true)) {
        now.loaded_by = offer_.mark.serial;
        applied.has_news = true;
      }
      // The rows that a clone started with are in no journal either.
      if (is_complete(table) && now.loaded_by == 0) now.loaded_by = offer_.mark.serial;
      applied.rows[now.name] = now.rows;
    }
    std::erase_if(state.unsent, [&](const Mark& batch) { return batch.serial <= offer_.imported.serial; });
    if (state.acknowledged.serial <= offer_.imported.serial) state.acknowledged = offer_.imported;
    add_batch(parts_, refusals_);
    applied.has_news = applied.has_news || refusals_.total() > 0;
    state.applied = offer_.mark;
    parts_.store.prune(parts_.retention_seconds);
    if (offer_.recovers) parts_.store.service_lock.clear();
  }

  void add_differences(size_t index, ItemSpool& staged, Applier& applier) {
    SiteTable& table = parts_.tables[index];
    const SiteTableState& state = parts_.state_of(table);
    // In a recovery, a row that the publisher lacks may be one that it is yet to get back from another subscriber.
    const bool filtered = std::ranges::count(offer_.filtered, state.name) > 0 || offer_.recovers;
    const std::int64_t now = temporal::now();
    std::uint64_t deletes = 0;
    std::uint64_t inserts = 0;
    RowComparer comparer(
        {.row_width = 1, .handle_width = 1, .memory_bytes = parts_.memory_bytes / 2},
        [&](Difference difference, const RowPrint& /*print*/, Row row) {
          const char* at = row[0].bytes().data();
          deletes += difference == Difference::Extra ? 1 : 0;
          inserts += difference == Difference::Missing ? 1 : 0;
          applier.add(
              index, difference == Difference::Extra
                         ? Item{.key = row[0].bytes(), .time = now, .flags = filtered ? Item::kFiltered : Item::kEdited}
                         : take_item(at));
        });
    Arena arena;
    // What only the publisher may change is put right, whatever was agreed.
    const bool distrusts = state.direction == Direction::Down && offer_.recovers;
    table.agreed().read("", [&](Row stored) {
      arena.clear();
      const Agreed agreed = table.decode_agreed(stored, arena);
      const Packed row = agreed.as_of(parts_.staging);
      if (!row) return;
      const std::string_view key = table.key_of(*row, arena);
      const bool stale = distrusts || agreed.layout + 1 != state.layouts.size() || agreed.settled == 0;
      comparer.add_target({hash_128(key), hash_64(*row) + (stale ? 1 : 0)}, false, {{Value::of_blob(key)}});
    });
    Buffer bytes;
    staged.chunks(table.number, [&](std::string_view /*bytes*/, std::span<const Item> items) {
      for (const Item& item : items) {
        bytes.clear();
        put_item(bytes, item);
        const Value whole = Value::of_blob(bytes.view());
        comparer.add_source({hash_128(item.key), hash_64(item.after.value_or(""))},
                            Row(&whole, item.has(Item::kWithheld) ? 0 : 1));
      }
    });
    comparer.finish();
    guard_table(state.name, offer_.max_delete, state.rows, deletes, inserts);
  }

  // Many are read over the other connection, while this one locks the rows. An export has each key once, so none of
  // them has been written in this transaction.
  std::future<std::vector<Agreed>> read_agreed(SiteTable& table, std::span<const Item> items) {
    const bool is_beside = items.size() >= 1000 && parts_.target.leaves_room();
    agreed_arena_.clear();
    return std::async(is_beside ? std::launch::async : std::launch::deferred, [=, this, &table] {
      std::optional<Watcher::View> view;
      if (is_beside) view.emplace(parts_.watcher, false);
      return table.read_agreed(items, agreed_arena_, is_beside ? &parts_.source : nullptr);
    });
  }

  void decide(size_t index, std::span<const Item> items, std::span<Applier::Step> steps, Arena& arena) override {
    SiteTable& table = parts_.tables[index];
    std::future<std::vector<Agreed>> reading = read_agreed(table, items);
    plans_.assign(items.size(), {});
    std::vector<Value> keys;
    std::vector<Value> key;
    for (size_t i = 0; i < items.size(); ++i) {
      const std::string cause = table.key_to_site(items[i].key, key, arena);
      if (items[i].after) steps[i].failure = cause;
      if (!cause.empty()) continue;
      keys.insert(keys.end(), key.begin(), key.end());
      plans_[i].key = pack(key, arena);
    }
    const LockedRows present(parts_.target, table.live, {keys, table.live.key.size()});
    const std::vector<Agreed> agreed = reading.get();
    for (size_t i = 0; i < items.size(); ++i) {
      plans_[i].before = plans_[i].after = agreed[i];
      if (plans_[i].key.empty()) continue;
      Packed ours = present.find(plans_[i].key);
      if (ours) ours = arena.keep(*ours);
      decide_one(table, items[i], ours, plans_[i], steps[i], arena);
    }
  }

  void decide_one(SiteTable& table, const Item& item, const Packed& ours, Plan& plan, Applier::Step& step,
                  Arena& arena) const {
    const SiteTableState& state = parts_.state_of(table);
    const Agreed& agreed = plan.before;
    const Packed base = agreed.as_of(parts_.staging);
    const SiteTable::Seen seen = table.see(ours, agreed, arena);
    const bool is_clean = seen.unfit.empty() && seen.row == agreed.row && base == agreed.row;
    const bool is_adopted =
        seen.unfit.empty() && seen.row == item.after && base == agreed.row && (!state.loaded || !item.after);
    Packed wanted = item.after;
    plan.after = {.row = item.after};
    if (!is_clean && !is_adopted && state.direction != Direction::Down) {
      plan.after = {.row = agreed.row};
      if (!base || !agreed.row || !seen.row || !item.after) return;
      wanted = rebase(table, *base, *seen.row, *item.after, plan.after, arena);
    }
    if (!wanted) {
      if (ours) step = {Change::Delete, unpack(*ours, table.live.columns.size())};
      return;
    }
    step.failure = table.to_site(*wanted, step.row, arena);
    if (!step.failure.empty()) return;
    const std::string_view written = pack(step.row, arena);
    if (wanted == plan.after.row && (is_clean || wanted == item.after || base != agreed.row))
      plan.after.settled = settled_hash(written);
    if (written != ours) step.change = ours ? Change::Update : Change::Insert;
  }

  // Puts the publisher's change from `base` to `theirs` on top of the subscriber's row and of the agreed one.
  static std::string_view rebase(const SiteTable& table, std::string_view base, std::string_view ours,
                                 std::string_view theirs, Agreed& agreed, Arena& arena) {
    const size_t width = table.theirs().size();
    const std::vector<Value> from = unpack(base, width);
    const std::vector<Value> to = unpack(theirs, width);
    std::vector<Value> row = unpack(ours, width);
    std::vector<Value> known = unpack(agreed.row.value_or(base), width);
    for (size_t i = 0; i < width; ++i) {
      if (is_same_value(from[i], to[i])) continue;
      if (is_same_value(row[i], from[i]) && is_same_value(known[i], from[i])) {
        row[i] = known[i] = to[i];
      } else if (table.sums[i]) {
        const auto mine = add_difference(row[i], from[i], to[i], table.theirs()[i].type, arena);
        const auto both = add_difference(known[i], from[i], to[i], table.theirs()[i].type, arena);
        if (mine && both) std::tie(row[i], known[i]) = std::pair(*mine, *both);
      }
    }
    agreed.row = pack(known, arena);
    return pack(row, arena);
  }

  // The subscriber's own triggers may have changed what was written. That is no change to send back, or two such
  // triggers would never end.
  void settle_as_stored(const SiteTable& table, std::span<const Applier::Step> steps) {
    std::vector<Value> keys;
    for (const Applier::Step& step : steps) {
      if (!step.change || step.change == Change::Delete || !step.failure.empty()) continue;
      for (const size_t cell : table.live.key) keys.push_back(step.row[cell]);
    }
    const LockedRows stored(parts_.target, table.live, {keys, table.live.key.size()});
    for (Plan& plan : plans_) {
      if (const Packed row = stored.find(plan.key); row && plan.after.settled != 0)
        plan.after.settled = settled_hash(*row);
    }
  }

  void record(size_t index, std::span<const Item> items, std::span<const Applier::Step> steps) override {
    SiteTable& table = parts_.tables[index];
    SiteTableState& state = parts_.state_of(table);
    if (parts_.watcher.has_other_triggers() || std::ranges::any_of(table.live.columns, &Column::generated))
      settle_as_stored(table, steps);
    for (size_t i = 0; i < items.size(); ++i) {
      if (steps[i].is_postponed) continue;
      Item item = items[i];
      item.before = plans_[i].before.as_of(parts_.staging);
      if (!steps[i].failure.empty()) {
        item.flags = Item::kRefused;
        item.note = steps[i].failure;
        refusals_.add(table.number, item);
        continue;
      }
      // A clone may be ahead of a restored publisher, so what its first export takes back is no change of that.
      if (state.loaded_by != 0 && state.loaded && item.before != item.after) journal_.add(table.number, item);
      if (!plans_[i].key.empty()) table.agree(item.key, plans_[i].before, plans_[i].after);
    }
    state.rows += table.flush_agreed();
  }

  const SiteParts& parts_;
  const Offer& offer_;
  ItemSpool journal_;
  ItemSpool refusals_;
  std::vector<Plan> plans_;
  Arena agreed_arena_;
};

}  // namespace

Applied apply_export(const SiteParts& parts, const Offer& offer, ItemSpool& staged) {
  return ExportApplier(parts, offer).run(staged);
}

}  // namespace syncline
