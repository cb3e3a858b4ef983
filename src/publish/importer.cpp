#include "publish/importer.h"

#include <fmt/format.h>

#include "data/temporal.h"
#include "publish/confinement.h"
#include "publish/open_import.h"
#include "publish/site_schema.h"
#include "publish/sums.h"

namespace syncline {
namespace {

// Whether a row still has a value that the change replaced. Then a clock that calls the change outdated may be wrong.
bool left_no_trace(const Item& item, const Packed& row, size_t width) {
  if (!item.before || !item.after || !row) return item.after && !row;
  const std::vector<Value> from = unpack(*item.before, width);
  const std::vector<Value> to = unpack(*item.after, width);
  const std::vector<Value> now = unpack(*row, width);
  for (size_t i = 0; i < width; ++i) {
    if (!is_same_value(from[i], to[i]) && is_same_value(from[i], now[i])) return true;
  }
  return false;
}

SumNote note_of(const Item& item) { return SumNote::decode(item.has(Item::kNarrowed) ? "" : item.note); }

bool changes_sum(const MergeRules& rules, const Item& item) {
  if (!item.before || !item.after || !rules.has_sums()) return false;
  const std::vector<Value> from = unpack(*item.before, rules.columns.size());
  const std::vector<Value> to = unpack(*item.after, from.size());
  for (size_t i = 0; i < from.size(); ++i) {
    if (rules.policies[i] == Policy::Sum && !is_same_value(from[i], to[i])) return true;
  }
  return false;
}

}  // namespace

void Incoming::add(const Piece& piece) {
  const size_t table = std::ranges::find(tables_, piece.table) - tables_.begin();
  for (Item item : items_in(piece.items)) {
    const std::string note = table == tables_.size() ? fmt::format("{}\n{}", piece.table.display(), item.note) : "";
    if (!note.empty()) item.note = note;
    items_.add(table, item);
    hashes_.push_back(hash_of_key(piece.table, item.key));
    is_plain_ = is_plain_ && !item.has(Item::kRefused | Item::kUnfit);
  }
}

std::span<const std::uint64_t> Incoming::sorted_hashes() {
  std::ranges::sort(hashes_);
  return hashes_;
}

Importer::Importer(Desk& desk, Subscriber& subscriber, const std::vector<Shared>& tables, const Settings& settings)
    : desk_(desk), subscriber_(subscriber), tables_(tables), settings_(settings) {}

void Importer::read_waiting() {
  if (subscriber_.progress.waiting == 0) return;
  for (Conflict& conflict : desk_.store.conflicts.waiting_at(subscriber_.number)) {
    const size_t table = std::ranges::find(tables_, conflict.table, &Shared::name) - tables_.begin();
    if (table == tables_.size() || (!conflict.holds_row && conflict.kind != ConflictKind::AtSubscriber)) continue;
    RowName name(table, conflict.key);
    (conflict.holds_row ? parked_ : refusals_).emplace(std::move(name), std::move(conflict));
  }
}

std::optional<Importer::Result> Importer::run(Incoming& incoming, const std::function<void(const Result&)>& conclude) {
  read_waiting();
  std::vector<const LiveTable*> live;
  std::vector<TableName> names;
  for (size_t table = 0; table < tables_.size(); ++table) {
    live.push_back(&tables_[table].live);
    if (incoming.items_.count(table) == 0 && parked_.empty()) continue;
    touched_.push_back(&tables_[table]);
    names.push_back(tables_[table].name());
  }
  hashes_ = subscriber_.is_remote() ? incoming.hashes_ : std::move(incoming.hashes_);
  for (const auto& [name, conflict] : parked_) hashes_.push_back(hash_of_key(conflict.table, conflict.key));
  strays_ = &incoming.strays_;
  const size_t known_strays = strays_->size();
  desk_.watcher.check(names);
  if (!desk_.target->leaves_room() && !touched_.empty()) times();

  struct Strayed {};
  const auto work = [&] {
    Applier applier(*desk_.target, desk_.watcher.tables(), live, settings_.memory_bytes);
    for (size_t table = 0; table <= tables_.size(); ++table) {
      incoming.items_.chunks(table, [&](std::string_view /*bytes*/, std::span<const Item> items) {
        for (const Item& item : items) table == tables_.size() ? note_homeless(item) : sort_in(table, item, applier);
        save_conflicts();
      });
    }
    if (settings_.mode == Mode::Usual) retry_parked(applier);
    desk_.target->set_origin(subscriber_.number);
    result_.counts = applier.run(*this);
    desk_.target->set_origin(0);
    if (strays_->size() > known_strays) throw Strayed();
    conclude(result_);
  };
  try {
    const OpenImport open;
    desk_.store.update(subscriber_, work);
  } catch (const Strayed&) {
    return std::nullopt;
  }
  for (const size_t table : crowded_)
    interleave_keys(*desk_.target, *live[table]->table, desk_.publication.key_step, Publication::kOwnNumber, 0);
  return result_;
}

TimesByKey& Importer::times() {
  if (settings_.known_times != nullptr) return *settings_.known_times;
  if (!own_times_) {
    std::ranges::sort(hashes_);
    own_times_ = read_row_times(desk_, subscriber_, touched_, &hashes_);
  }
  return *own_times_;
}

RowTimes Importer::times_of(size_t table, const Decision& decision) {
  const Item& item = decision.item;
  if (!is_in_gap() && item.after && decision.ours == item.before) return {};  // nothing is contested
  const auto known = times().find(hash_of_key(tables_[table].name(), item.key));
  return known == times().end() ? RowTimes() : known->second;
}

void Importer::sort_in(size_t table, const Item& item, Applier& applier) {
  if (subscriber_.is_remote()) check_item(tables_[table], item);
  if (item.has(Item::kRefused)) {
    if (settings_.mode == Mode::Usual) note_refusal(table, item);
    return;
  }
  // What a clone sends may be dated by the clock of the database that it copies.
  if (!is_export() && item.has(Item::kTouched) && !item.has(Item::kUnsure))
    result_.last_change = std::max(result_.last_change, item.time);
  if (!parked_.empty() && parked_.contains({table, std::string(item.key)})) renewed_.emplace(table, item.key);
  if (item.has(Item::kUnfit)) {
    note_unfit(table, item);
  } else if (item.after || !item.has(Item::kFiltered)) {
    if (item.has(Item::kNarrowed)) note_narrowing(table, item);
    applier.add(table, item);
  }
}

void Importer::note_narrowing(size_t table, const Item& item) {
  Conflict conflict = describe(table, item, item.after,
                               {.conflict = ConflictKind::Discarded,
                                .cause = "it has a value for a column that the publisher lacks; the rest was taken"});
  conflict.subscriber_text = item.note;
  keep(table, std::move(conflict), nullptr);
}

void Importer::retry_parked(Applier& applier) {
  for (const auto& [name, conflict] : parked_) {
    if (renewed_.contains(name) || conflict.kind == ConflictKind::Unfit || conflict.kind == ConflictKind::Outside)
      continue;
    Arena arena;
    Relayout relayout(conflict.layout, tables_[name.first].live.columns);
    const Packed theirs = relayout.apply(conflict.theirs, arena);
    applier.add(
        name.first,
        {.key = conflict.key, .before = theirs, .after = theirs, .time = conflict.time, .flags = Item::kTouched});
  }
}

Conflict Importer::describe(size_t table, const Item& item, const Packed& ours, const Merged& merged) const {
  const LiveTable& live = tables_[table].live;
  return {.subscriber = subscriber_.name,
          .waits_at = merged.waits ? subscriber_.number : 0,
          .table = live.table->name,
          .kind = merged.conflict.value_or(ConflictKind::Edits),
          .winner = merged.winner,
          .cause = merged.cause,
          .noted = temporal::now(),
          .key_text = item.has(Item::kUnfit) && item.note.find("key") < item.note.find('\n') && !item.before
                          ? "{}"
                          : describe_row(item.key, live.key_columns()),
          .publisher_text = describe_row(ours, live.columns),
          .subscriber_text = describe_row(item.after, live.columns),
          .layout = layout_of(live.columns),
          .contested = merged.contested,
          .key = std::string(item.key),
          .base = Conflict::Bytes(item.before),
          .theirs = Conflict::Bytes(item.after),
          .ours = Conflict::Bytes(ours),
          .time = item.time};
}

void Importer::keep(size_t table, Conflict conflict, Conflict* former) {
  Progress& progress = subscriber_.progress;
  progress.waiting += (conflict.waits_at != 0 ? 1 : 0) - (former != nullptr ? 1 : 0);
  const RowName name(table, conflict.key);
  if (former == nullptr) {
    conflict.id = ++progress.last_id * (Publication::kMostSites + 1) + subscriber_.number;
    ++result_.conflicts;
    added_.push_back(conflict);
  } else {
    conflict.id = former->id;
    conflict.noted = former->noted;
    const auto essence = [](const Conflict& c) {
      return std::tie(c.waits_at, c.cause, c.base, c.theirs, c.ours, c.tried, c.subscriber_text);
    };
    if (essence(conflict) != essence(*former)) changed_.push_back(conflict);
    if (former->holds_row) parked_.erase(name);
  }
  if (conflict.holds_row && conflict.waits_at != 0) parked_[name] = std::move(conflict);
}

void Importer::save_conflicts() {
  desk_.store.conflicts.add(std::exchange(added_, {}));
  desk_.store.conflicts.replace(std::exchange(changed_, {}));
}

void Importer::note_refusal(size_t table, const Item& item) {
  Item shown = item;
  shown.after = item.before;
  Conflict conflict = describe(table, shown, item.after,
                               {.conflict = ConflictKind::AtSubscriber,
                                .waits = true,
                                .cause = "the subscriber cannot take the publisher's row: " + std::string(item.note)});
  conflict.tried = subscriber_.progress.confirmed.mark.serial;
  const auto former = refusals_.find({table, conflict.key});
  keep(table, std::move(conflict), former == refusals_.end() ? nullptr : &former->second);
}

// The subscriber's agreed row has not moved, so its next change to the row starts where this one did.
void Importer::note_unfit(size_t table, const Item& item) {
  const auto found = parked_.find({table, std::string(item.key)});
  Conflict* former = found == parked_.end() ? nullptr : &found->second;
  if (item.note.empty() && former == nullptr) return;
  const size_t end = item.note.find('\n');
  Conflict conflict = describe(table, item, std::nullopt,
                               {.conflict = ConflictKind::Unfit,
                                .waits = settings_.mode != Mode::Discard,
                                .cause = std::string(item.note.substr(0, end))});
  conflict.theirs = conflict.base;
  if (former != nullptr) {
    conflict.layout = former->layout;
    conflict.base = former->base;
    conflict.theirs = former->theirs;
  }
  conflict.holds_row = true;
  if (item.note.empty() && former != nullptr) {  // the row is gone
    conflict = *former;
    conflict.waits_at = 0;
  } else {
    conflict.subscriber_text = item.note.substr(end + 1);
  }
  keep(table, std::move(conflict), former);
}

void Importer::note_homeless(const Item& item) {
  if (item.has(Item::kRefused) || is_export()) return;
  const size_t last = item.note.rfind('\n');
  const std::string_view row = item.note.substr(last + 1);
  keep(tables_.size(),
       {.subscriber = subscriber_.name,
        .table = {"", std::string(item.note.substr(0, item.note.find('\n')))},
        .kind = ConflictKind::Discarded,
        .winner = Winner::Publisher,
        .cause = "its table is no longer published",
        .noted = temporal::now(),
        .key_text = "{}",
        .publisher_text = "null",
        .subscriber_text = std::string(row.empty() ? "null" : row)},
       nullptr);
}

// The two changes as one. In between, an export may have moved the subscriber's agreed row.
Item Importer::combined(size_t table, const Conflict& parked, Item item, Arena& arena) const {
  const Shared& shared = tables_[table];
  Relayout relayout(parked.layout, shared.live.columns);
  const auto present = [&](const Conflict::Bytes& row) {
    return relayout.apply(row ? Packed(arena.keep(*row)) : Packed(), arena);
  };
  const Packed base = present(parked.base);
  const Packed between = present(parked.theirs);
  const Packed moved = std::exchange(item.before, base);
  if (!base || !between || !moved || moved == between) return item;
  const size_t width = shared.live.columns.size();
  std::vector<Value> row = unpack(*base, width);
  const std::vector<Value> from = unpack(*between, width);
  const std::vector<Value> to = unpack(*moved, width);
  for (size_t i = 0; i < width; ++i) {
    if (is_same_value(from[i], to[i])) continue;
    const bool counts = shared.rules.policies[i] == Policy::Sum;
    row[i] =
        counts ? add_difference(row[i], from[i], to[i], shared.live.columns[i].type, arena).value_or(to[i]) : to[i];
  }
  item.before = pack(row, arena);
  return item;
}

// Its parent's key is another row's at the publisher, which it must not be given to.
std::string Importer::parked_parent(size_t table, std::string_view row, Arena& arena) const {
  const LiveTable& live = tables_[table].live;
  for (const ForeignKey& key : live.table->foreign_keys) {
    const size_t parent = std::ranges::find(tables_, key.parent, &Shared::name) - tables_.begin();
    const auto found = parked_.find({parent, parent_key(*live.table, key, unpack(row, live.columns.size()), arena)});
    if (found != parked_.end() && found->second.kind == ConflictKind::Key)
      return fmt::format("it refers to a row of {} whose key is in conflict", key.parent.display());
  }
  return "";
}

void Importer::decide_one(size_t table, Decision& decision, Arena& arena) {
  const Shared& shared = tables_[table];
  Item& item = decision.item;
  if (settings_.mode == Mode::Discard) {
    decision.merged = {.row = decision.ours, .winner = Winner::Publisher, .cause = "the subscriber was rebuilt"};
    if (item.after != decision.ours) decision.merged.conflict = ConflictKind::Discarded;
    return;
  }
  // A clock can go back with a restore, so what differs is kept all the same.
  if (item.has(Item::kWasSent) && decision.ours != item.before) {
    decision.merged = {.row = decision.ours,
                       .winner = Winner::Publisher,
                       .cause = "it is from before the subscriber's backup, and was changed since"};
    if (item.after != decision.ours) decision.merged.conflict = ConflictKind::Discarded;
    return;
  }
  if (item.has(Item::kWasSent)) item.flags &= ~Item::kUnsure;
  const auto parked = parked_.empty() ? parked_.end() : parked_.find({table, std::string(item.key)});
  if (parked != parked_.end() &&
      (settings_.gap_item == GapItem::Unsent || (!is_export() && parked->second.time <= item.time))) {
    decision.parked = &parked->second;
    item = combined(table, parked->second, item, arena);
  }
  const RowTimes times = times_of(table, decision);
  std::optional<Stance> stance = is_in_gap() ? stance_in_gap(item, times, settings_.gap_item, shared.has_generated_key)
                                             : stance_for(item, times, shared.has_generated_key);
  if (!stance && is_export() && item.has(Item::kEdited) && changes_sum(shared.rules, item) &&
      !times.has_replayed_sum_at(item.time) && !times.is_made_whole_by_own_unsent) {
    decision.merged = unsure_sum(decision.ours);
    return;
  }
  if (!stance) {
    decision.merged = {.row = decision.ours,
                       .winner = Winner::Publisher,
                       .cause = "to go by the publisher's clock, it was changed again before the restore"};
    decision.is_skipped = !is_export() || !left_no_trace(item, decision.ours, shared.live.columns.size());
    if (!decision.is_skipped) decision.merged.conflict = ConflictKind::Discarded;
    return;
  }
  if (decision.parked != nullptr && decision.parked->kind == ConflictKind::Key) stance->twins = Stance::Twins::Park;
  if (is_export() && stance->sums == Stance::Sums::Leave && item.before)
    decision.awaited = settings_.arrived->missing_from(note_of(item).relays);
  if (!decision.awaited.empty()) stance->sums = Stance::Sums::Unsure;
  decision.merged = merge(shared.rules, item.before, item.after, decision.ours, *stance, arena);
  decision.is_quiet = settings_.gap_item == GapItem::Batch && times.has_own_unsent &&
                      decision.merged.winner == Winner::Publisher && times.last_edit == 0 && times.from_others == 0;
  if (parked_.empty() || !item.after || decision.merged.waits || decision.merged.row == decision.ours) return;
  if (std::string cause = parked_parent(table, *item.after, arena); !cause.empty())
    decision.merged = {
        .row = decision.ours, .conflict = ConflictKind::Constraint, .waits = true, .cause = std::move(cause)};
}

void Importer::decide(size_t table, std::span<const Item> items, std::span<Applier::Step> steps, Arena& arena) {
  const LiveTable& live = tables_[table].live;
  std::vector<Value> keys;
  for (const Item& item : items) std::ranges::copy(unpack(item.key, live.key.size()), std::back_inserter(keys));
  const LockedRows present(*desk_.target, live, {keys, live.key.size()});
  decisions_.assign(items.size(), {});
  const auto own =
      is_fenced(table) ? within_filter(*desk_.target, tables_[table], items) : std::set<std::string, std::less<>>();
  const auto is_outside = [&](const Decision& decision) {
    if (!subscriber_.is_remote() || settings_.mode == Mode::Discard) return false;
    return tables_[table].direction == Direction::Down ||
           (is_fenced(table) && ((decision.ours && !own.contains(decision.item.key)) ||
                                 strays_->contains({table, std::string(decision.item.key)})));
  };
  for (size_t i = 0; i < items.size(); ++i) {
    Decision& decision = decisions_[i];
    decision.item = items[i];
    if (const Packed ours = present.find(items[i].key)) decision.ours = arena.keep(*ours);
    decide_one(table, decision, arena);
    if (decision.merged.row != decision.ours && is_outside(decision))
      decision.merged = {.row = decision.ours,
                         .conflict = ConflictKind::Outside,
                         .waits = true,
                         .cause = "the row is not among those that this site may write"};
    const Packed& wanted = decision.merged.row;
    if (wanted == decision.ours) continue;
    const Change written = decision.ours ? Change::Update : Change::Insert;
    steps[i] = {wanted ? written : Change::Delete,
                unpack(wanted.value_or(decision.ours.value_or("")), live.columns.size())};
  }
}

void Importer::record_conflict(size_t table, const Decision& decision) {
  const Merged& merged = decision.merged;
  const bool is_worth_keeping = merged.conflict && (merged.waits || !decision.is_quiet);
  if (!is_worth_keeping && decision.parked == nullptr) return;
  Conflict conflict = describe(table, decision.item, decision.ours, merged);
  if (!is_worth_keeping && decision.parked != nullptr) {
    conflict = *decision.parked;
    conflict.waits_at = 0;
    conflict.cause += "; later changes cleared it";
  }
  if (merged.conflict == ConflictKind::Sum && !decision.awaited.empty()) {
    conflict.awaited = decision.awaited;
    conflict.cause = "it includes another subscriber's change that has not come back; recovering that one may clear it";
  }
  const bool is_held_by_another = decision.parked == nullptr && parked_.contains({table, conflict.key});
  conflict.holds_row = merged.waits && merged.conflict != ConflictKind::Sum && !is_held_by_another;
  keep(table, std::move(conflict), decision.parked);
}

void Importer::record_arrival(size_t table, const Decision& decision, std::vector<Arrival>& arrivals) {
  const Shared& shared = tables_[table];
  const Item& item = decision.item;
  Arrival arrival{hash_of_key(shared.name(), item.key), item.time, static_cast<std::uint32_t>(subscriber_.number)};
  if (is_export()) arrival.flags |= Arrival::kReplayed | (item.has(Item::kEdited) ? Arrival::kEdited : 0U);
  if (is_in_gap() && !decision.ours && (item.before || is_export())) arrival.flags |= Arrival::kWhole;
  if (is_in_gap() && settings_.gap_item == GapItem::Unsent) arrival.flags |= Arrival::kUnsent;
  if (!is_export() && changes_sum(shared.rules, item)) arrival.flags |= Arrival::kSummed;
  arrivals.push_back(arrival);
  if (settings_.known_times != nullptr) times()[arrival.key_hash].add(arrival, subscriber_.number);
  if (is_export() && item.has(Item::kEdited) && changes_sum(shared.rules, item)) {
    const std::int64_t first = note_of(item).first_edit;
    for (const std::int64_t end : {first == 0 ? item.time : first, item.time})
      arrivals.push_back({arrival.key_hash, end, arrival.site, arrival.flags | Arrival::kSumEnd});
  }
  if (!shared.has_generated_key || decision.ours || !item.after || shared.live.key.size() != 1) return;
  const Value key = unpack(item.key, 1)[0];
  if (!key.is_integer()) return;
  if (key.integer() % desk_.publication.key_step == Publication::kOwnNumber) crowded_.insert(table);
  std::int64_t& highest = subscriber_.progress.highest_keys[key_of(shared.name())];
  highest = std::max(highest, key.integer());
}

// Only the database can tell whether a row meets a filter, so that is asked when it has been written.
void Importer::note_holdings(size_t table, std::span<const Item> items, std::span<const Applier::Step> steps) {
  const auto own = within_filter(*desk_.target, tables_[table], items);
  std::vector<std::uint64_t> hashes;
  for (size_t i = 0; i < items.size(); ++i) {
    const Applier::Step& step = steps[i];
    if (step.change && step.change != Change::Delete && step.failure.empty() && !step.is_postponed &&
        !own.contains(items[i].key))
      strays_->emplace(table, items[i].key);
    hashes.push_back(hash_of_key(tables_[table].name(), items[i].key));
  }
  desk_.store.holdings.add(subscriber_, std::move(hashes));
}

void Importer::record(size_t table, std::span<const Item> items, std::span<const Applier::Step> steps) {
  if (is_fenced(table)) note_holdings(table, items, steps);
  Buffer resends;
  std::vector<Arrival> arrivals;
  for (size_t i = 0; i < steps.size(); ++i) {
    Decision& decision = decisions_[i];
    if (steps[i].is_postponed || decision.is_skipped) continue;
    if (!steps[i].failure.empty())
      decision.merged = {
          .row = decision.ours, .conflict = ConflictKind::Constraint, .waits = true, .cause = steps[i].failure};
    const bool was_parked = decision.parked != nullptr;
    record_conflict(table, decision);
    if (decision.merged.waits && decision.merged.conflict != ConflictKind::Sum) continue;
    if (settings_.mode != Mode::Discard) record_arrival(table, decision, arrivals);
    if (was_parked || decision.merged.row != decision.item.after || decision.item.has(Item::kWantsEcho))
      resends.append(decision.item.key);
  }
  save_conflicts();
  if (tables_[table].direction != Direction::Up && settings_.mode == Mode::Usual)
    desk_.store.add_resends(subscriber_, tables_[table].name(), resends.view(), settings_.is_staging);
  desk_.store.add_arrivals(subscriber_, arrivals);
}

}  // namespace syncline
