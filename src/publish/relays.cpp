#include "publish/relays.h"

#include "data/row_codec.h"

namespace syncline {
namespace {

RelayId id_of(Arrival arrival) {
  arrival.flags = 0;
  return hash_64({reinterpret_cast<const char*>(&arrival), sizeof arrival});
}

}  // namespace

std::unordered_map<std::uint64_t, std::string> relay_notes(PublisherStore& store, const Subscriber& subscriber) {
  std::unordered_map<std::uint64_t, std::string> notes;
  store.each_arrival(subscriber.progress.confirmed.time, [&](const Arrival& arrival) {
    if (static_cast<int>(arrival.site) == subscriber.number || (arrival.flags & Arrival::kSummed) == 0) return;
    const RelayId id = id_of(arrival);
    notes[arrival.key_hash].append(reinterpret_cast<const char*>(&id), sizeof id);
  });
  return notes;
}

Arrived::Arrived(PublisherStore& store) {
  store.each_arrival(0, [this](const Arrival& arrival) { ids_.insert(id_of(arrival)); });
}

std::vector<RelayId> Arrived::missing_from(std::string_view note) const {
  std::vector<RelayId> missing;
  for (const char* at = note.begin(); at != note.end();) {
    if (const auto id = take_raw<RelayId>(at); !has(id)) missing.push_back(id);
  }
  return missing;
}

}  // namespace syncline
