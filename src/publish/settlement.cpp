#include "publish/settlement.h"

#include <fmt/format.h>

#include "publish/administration.h"

namespace syncline {
namespace {

// The versions of a conflict, in the table's present layout.
struct Versions {
  Packed base;
  Packed theirs;
  Packed ours;
  Packed now;
};

using Choose = std::function<Packed(Conflict&, const Shared&, const Versions&, Arena&)>;

class Rewrite final : public Applier::Client {
 public:
  Rewrite(const LiveTable& live, const Packed& now, const Packed& wanted) : live_(live), now_(now), wanted_(wanted) {}

  void decide(size_t /*table*/, std::span<const Item> /*items*/, std::span<Applier::Step> steps,
              Arena& /*arena*/) override {
    const Change written = now_ ? Change::Update : Change::Insert;
    steps[0] = {wanted_ ? written : Change::Delete, unpack(wanted_.value_or(now_.value_or("")), live_.columns.size())};
  }

  void record(size_t /*table*/, std::span<const Item> /*items*/, std::span<const Applier::Step> steps) override {
    if (steps[0].failure.empty()) return;
    throw Error(ErrorKind::Failed, "the publisher cannot take that version: " + steps[0].failure,
                "Change the row that is in its way, or keep the publisher's version.");
  }

 private:
  const LiveTable& live_;
  Packed now_;
  Packed wanted_;
};

Conflict find(Desk& desk, std::int64_t id) {
  std::optional<Conflict> conflict = desk.store.is_installed() ? desk.store.conflicts.find(id) : std::nullopt;
  if (!conflict)
    throw Error(ErrorKind::Usage, fmt::format("there is no conflict {}", id),
                "List them with: syncline conflicts PUBLISHER");
  return std::move(*conflict);
}

void resolve(Publisher& publisher, std::int64_t id, const Choose& choose) {
  const std::string name = find(*publisher.desk(), id).subscriber;
  const auto lock = wait_for_lock(publisher, chosen_subscribers(publisher.list(), {name})[0].number);
  Subscriber subscriber = chosen_subscribers(publisher.list(), {name})[0];
  const Pool<Desk>::Lease desk = publisher.fresh_desk(subscriber);
  Conflict conflict = find(*desk, id);
  if (conflict.kind == ConflictKind::Unfit || conflict.kind == ConflictKind::AtSubscriber) {
    throw Error(ErrorKind::Usage, "one side cannot hold the other's row, so there is nothing to choose",
                "Change the row, or what is in its way. The next cycle then clears the conflict.");
  }
  const std::vector<Shared> tables = desk->shared_with(subscriber);
  const auto table = std::ranges::find(tables, conflict.table, &Shared::name);
  desk->store.update(subscriber, [&] {
    if (conflict.waits_at != 0) --subscriber.progress.waiting;
    if (table == tables.end() || conflict.layout.empty()) {
      if (conflict.waits_at == 0) throw Error(ErrorKind::Usage, "its table is no longer published");
      conflict.winner = Winner::Publisher;
    } else {
      Arena arena;
      Relayout relayout(conflict.layout, table->live.columns);
      const std::vector<Value> key = unpack(conflict.key, table->live.key.size());
      const LockedRows present(*desk->target, table->live, {key, key.size()});
      const Versions versions{relayout.apply(conflict.base, arena), relayout.apply(conflict.theirs, arena),
                              relayout.apply(conflict.ours, arena), present.find(conflict.key)};
      const Packed wanted = choose(conflict, *table, versions, arena);
      if (wanted != versions.now) {
        Applier applier(*desk->target, desk->watcher.tables(), {&table->live}, size_t{1} << 20U);
        applier.add(0, {.key = conflict.key, .after = wanted});
        Rewrite rewrite(table->live, versions.now, wanted);
        applier.run(rewrite);
      }
      if (table->direction != Direction::Up) desk->store.add_resends(subscriber, table->name(), conflict.key, false);
    }
    conflict.waits_at = 0;
    desk->store.conflicts.replace({conflict});
  });
}

}  // namespace

void settle_conflict(Publisher& publisher, std::int64_t id, Winner winner) {
  resolve(
      publisher, id, [&](Conflict& conflict, const Shared& table, const Versions& versions, Arena& arena) -> Packed {
        if (conflict.waits_at == 0)
          throw Error(ErrorKind::Usage, "that conflict does not wait", "Use --reverse to put back what lost.");
        conflict.winner = winner;
        const bool theirs = winner == Winner::Subscriber;
        if (conflict.kind == ConflictKind::Key) return theirs ? versions.theirs : versions.now;
        if (!theirs && conflict.kind != ConflictKind::Edits) return versions.now;
        MergeRules rules = table.rules;
        if (conflict.kind == ConflictKind::Sum && versions.base && versions.theirs && versions.now) {
          // All but the sums was merged at the time.
          std::vector<Value> row = unpack(*versions.theirs, rules.columns.size());
          const std::vector<Value> base = unpack(*versions.base, row.size());
          for (size_t i = 0; i < row.size(); ++i) row[i] = rules.policies[i] == Policy::Sum ? row[i] : base[i];
          return merge(rules, versions.base, pack(row, arena), versions.now, {.overruling = Policy::Subscriber}, arena)
              .row;
        }
        const Stance stance{.subscriber_touched = true, .overruling = theirs ? Policy::Subscriber : Policy::Publisher};
        return merge(rules, versions.base, versions.theirs, versions.now, stance, arena).row;
      });
}

void reverse_conflict(Publisher& publisher, std::int64_t id) {
  resolve(publisher, id, [](Conflict& conflict, const Shared& table, const Versions& versions, Arena& arena) -> Packed {
    if (conflict.waits_at != 0) throw Error(ErrorKind::Usage, "that conflict still waits", "Use --settle with --keep.");
    if (conflict.winner == Winner::Nobody) throw Error(ErrorKind::Usage, "nothing lost in that conflict");
    const Winner former = conflict.winner;
    if (former != Winner::Both) conflict.winner = former == Winner::Publisher ? Winner::Subscriber : Winner::Publisher;
    if (conflict.contested.empty() || !versions.now || !versions.theirs || !versions.ours)
      return former == Winner::Subscriber ? versions.ours : versions.theirs;
    const std::vector<Column>& columns = table.live.columns;
    std::vector<Value> row = unpack(*versions.now, columns.size());
    const std::vector<Value> theirs = unpack(*versions.theirs, row.size());
    const std::vector<Value> ours = unpack(*versions.ours, row.size());
    for (size_t i = 0; i < row.size(); ++i) {
      if (std::ranges::count(conflict.contested, columns[i].name) == 0) continue;
      const bool theirs_won = former == Winner::Both ? is_same_value(row[i], theirs[i]) : former == Winner::Subscriber;
      row[i] = theirs_won ? ours[i] : theirs[i];
    }
    return pack(row, arena);
  });
}

}  // namespace syncline
