#include "publish/relays.h"

#include "data/row_codec.h"

namespace syncline {
namespace {

RelayId id_of(Arrival arrival) {
  arrival.flags = 0;
  return hash_64({reinterpret_cast<const char*>(&arrival), sizeof arrival});
}

}  // namespace

std::string SumNote::encode() const {
  Buffer bytes;
  bytes.append_raw(first_edit);
  for (const RelayId id : relays) bytes.append_raw(id);
  return std::string(bytes.view());
}

SumNote SumNote::decode(std::string_view bytes) {
  if (bytes.empty() || bytes.size() % sizeof(RelayId) != 0) return {};
  const char* at = bytes.begin();
  SumNote note{.first_edit = take_raw<std::int64_t>(at)};
  while (at != bytes.end()) note.relays.push_back(take_raw<RelayId>(at));
  return note;
}

std::unordered_map<std::uint64_t, SumNote> read_relays(PublisherStore& store, const Subscriber& subscriber) {
  std::unordered_map<std::uint64_t, SumNote> notes;
  store.each_arrival(subscriber.progress.confirmed.time, [&](const Arrival& arrival) {
    if (static_cast<int>(arrival.site) != subscriber.number && (arrival.flags & Arrival::kSummed) != 0)
      notes[arrival.key_hash].relays.push_back(id_of(arrival));
  });
  return notes;
}

Arrived::Arrived(PublisherStore& store) {
  store.each_arrival(0, [this](const Arrival& arrival) { ids_.insert(id_of(arrival)); });
}

std::vector<RelayId> Arrived::missing_from(std::vector<RelayId> ids) const {
  std::erase_if(ids, [this](RelayId id) { return has(id); });
  return ids;
}

}  // namespace syncline
