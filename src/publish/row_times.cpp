#include "publish/row_times.h"

#include "data/row_codec.h"

namespace syncline {

void RowTimes::add(const Arrival& arrival, int subscriber) {
  const bool own = static_cast<int>(arrival.site) == subscriber;
  const auto is = [&](std::uint32_t flag) { return (arrival.flags & flag) != 0; };
  if (own) {
    has_own_unsent = has_own_unsent || is(Arrival::kUnsent);
    is_made_whole_by_own_unsent = is_made_whole_by_own_unsent || (is(Arrival::kUnsent) && is(Arrival::kWhole));
    return;
  }
  std::int64_t& time = is(Arrival::kReplayed) ? replayed_by_others : from_others;
  time = std::max(time, arrival.time);
  if (is(Arrival::kEdited)) edit_replayed_by_others = std::max(edit_replayed_by_others, arrival.time);
  if (is(Arrival::kSumEnd)) {
    first_sum_replayed = first_sum_replayed == 0 ? arrival.time : std::min(first_sum_replayed, arrival.time);
    last_sum_replayed = std::max(last_sum_replayed, arrival.time);
  }
  has_others_unsent = has_others_unsent || is(Arrival::kUnsent);
  is_made_whole_by_others = is_made_whole_by_others || is(Arrival::kWhole);
}

std::uint64_t hash_of_key(const TableName& table, std::string_view key) {
  return hash_64(key) * 31 + hash_64(table.name) + 7 * hash_64(table.schema);
}

TimesByKey read_row_times(Desk& desk, const Subscriber& subscriber, const std::vector<const Shared*>& tables,
                          const std::vector<std::uint64_t>* hashes) {
  TimesByKey times;
  const auto is_wanted = [&](std::uint64_t hash) {
    return hashes == nullptr || std::ranges::binary_search(*hashes, hash);
  };
  desk.store.each_arrival(subscriber.progress.confirmed.time, [&](const Arrival& arrival) {
    if (is_wanted(arrival.key_hash)) times[arrival.key_hash].add(arrival, subscriber.number);
  });
  const Watcher::View view(desk.watcher, false);
  const std::string& position = subscriber.progress.confirmed.position;
  std::vector<Tag> tags;
  tags.reserve(tables.size());
  for (const Shared* table : tables) tags.push_back(table->watched->tag);
  const std::set<Tag> changed = desk.source->feed()->changed(tags, position);
  Arena arena;
  for (const Shared* table : tables) {
    if (!changed.contains(table->watched->tag)) continue;
    desk.watcher.read_entries(*table->watched, position, [&](Row key, std::int64_t time, int origin) {
      arena.clear();
      const std::uint64_t hash = hash_of_key(table->name(), pack(key, arena));
      if (origin != 0 || !is_wanted(hash)) return;
      RowTimes& of_row = times[hash];
      of_row.first_edit = of_row.first_edit == 0 ? time : std::min(of_row.first_edit, time);
      of_row.last_edit = std::max(of_row.last_edit, time);
    });
  }
  return times;
}

Stance stance_for(const Item& item, const RowTimes& times, bool has_generated_key) {
  Stance stance{.subscriber_is_later = item.time > std::max(times.last_edit, times.from_others),
                .subscriber_touched = item.has(Item::kTouched),
                .publisher_touched = times.last_edit != 0,
                .twins = has_generated_key ? Stance::Twins::Park : Stance::Twins::Merge};
  if (!item.has(Item::kRecovered)) return stance;
  stance.existence = Stance::Existence::PublisherWins;
  stance.twins = Stance::Twins::ParkIfDifferent;
  if (item.has(Item::kUnsure)) stance.sums = Stance::Sums::Unsure;
  return stance;
}

namespace {

// Other subscribers bring their own differences back. What is left to take from an export is the publisher's own.
Stance::Sums sums_of_export(const Item& item, const RowTimes& times) {
  if (!item.has(Item::kEdited) || times.last_edit == item.time) return Stance::Sums::Leave;
  const bool may_be_in_part = (times.first_edit != 0 && times.first_edit <= item.time) || times.replayed_by_others != 0;
  return item.has(Item::kRelayed) || may_be_in_part ? Stance::Sums::Unsure : Stance::Sums::Add;
}

}  // namespace

// An export's times are by the publisher's clock, and a batch's by the subscriber's.
std::optional<Stance> stance_in_gap(const Item& item, const RowTimes& times, GapItem kind, bool has_generated_key) {
  const bool is_export = kind == GapItem::Export;
  if (is_export && item.has(Item::kUnsure)) return Stance{.twins = Stance::Twins::ParkIfDifferent};
  const bool is_outdated = kind != GapItem::Unsent && times.has_own_unsent;
  // A later export would have had the edit too, so one without it proves only that the clock went back.
  const bool is_only_edit = item.has(Item::kEdited) && !item.has(Item::kRelayed);
  const std::int64_t replayed = is_only_edit ? times.edit_replayed_by_others : times.replayed_by_others;
  if ((is_outdated && times.is_made_whole_by_own_unsent) || (is_export && replayed >= item.time)) return std::nullopt;
  const bool edited_since = times.last_edit > (is_export ? item.time : 0);
  const bool is_later =
      is_export ? !edited_since && !times.has_others_unsent : item.time >= std::max(times.last_edit, times.from_others);
  Stance stance{.subscriber_is_later = is_later && !is_outdated,
                .subscriber_touched = !is_export,
                .publisher_touched = is_export && edited_since,
                .existence = Stance::Existence::LaterWins};
  if (is_export) stance.sums = sums_of_export(item, times);
  if (item.has(Item::kUnsure)) stance.sums = Stance::Sums::Unsure;
  // A difference that is older than the backup is no conflict, and no policy applies to it.
  if (!edited_since) stance.overruling = Policy::Latest;
  if (!item.before) {
    const bool is_reused = edited_since && (!is_export || times.first_edit > item.time || has_generated_key);
    if (is_reused) stance.twins = Stance::Twins::ParkIfDifferent;
    if (is_export || times.is_made_whole_by_others) stance.sums = Stance::Sums::Leave;
  } else if (times.is_made_whole_by_others && stance.sums == Stance::Sums::Add) {
    stance.sums = Stance::Sums::Unsure;
  }
  return stance;
}

}  // namespace syncline
