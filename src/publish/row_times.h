#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "publish/publisher.h"

namespace syncline {

// What the publisher knows of when a row changed, since one subscriber last heard from it. Each time is 0 if there was
// no such change.
struct RowTimes {
  std::int64_t first_edit = 0;  // by its own application
  std::int64_t last_edit = 0;
  std::int64_t from_others = 0;
  // Only after the publisher was restored; see Arrival.
  std::int64_t replayed_by_others = 0;
  std::int64_t edit_replayed_by_others = 0;
  std::int64_t first_sum_replayed = 0;  // by others
  std::int64_t last_sum_replayed = 0;
  bool has_own_unsent = false;
  bool is_made_whole_by_own_unsent = false;
  bool has_others_unsent = false;
  bool is_made_whole_by_others = false;

  void add(const Arrival& arrival, int subscriber);
  // If not, a later export comes from after another restore of the publisher.
  [[nodiscard]] bool has_replayed_sum_at(std::int64_t time) const {
    return first_sum_replayed <= time && time <= last_sum_replayed;
  }
};

std::uint64_t hash_of_key(const TableName& table, std::string_view key);

using TimesByKey = std::unordered_map<std::uint64_t, RowTimes>;

// For the rows of these tables with these sorted hashes; with null, for all.
TimesByKey read_row_times(Desk& desk, const Subscriber& subscriber, const std::vector<const Shared*>& tables,
                          const std::vector<std::uint64_t>* hashes);

// How to merge an item of the ordinary kind.
Stance stance_for(const Item& item, const RowTimes& times, bool has_generated_key);

// What a restored publisher gets from a subscriber: first what that had not sent, and then the older things.
enum class GapItem : std::uint8_t { Unsent, Batch, Export };

// How to merge those. Gives nothing if the publisher already has a later state that includes the item.
std::optional<Stance> stance_in_gap(const Item& item, const RowTimes& times, GapItem kind, bool has_generated_key);

}  // namespace syncline
