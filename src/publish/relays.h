#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "publish/publisher_store.h"

// A restored publisher gets a sum's differences back from several subscribers, whose journals overlap. One from another
// subscriber comes from that, unless it was restored too. So an exported sum's note says which differences it includes,
// and one that does not come back is noticed.

namespace syncline {

// Stands for one imported change.
using RelayId = std::uint64_t;

struct SumNote {
  std::int64_t first_edit = 0;  // by the publisher's application; the item has the time of the last
  std::vector<RelayId> relays;

  [[nodiscard]] std::string encode() const;
  static SumNote decode(std::string_view bytes);
};

// By the hash of a row's key: what other subscribers have sent since this one's last export.
std::unordered_map<std::uint64_t, SumNote> read_relays(PublisherStore& store, const Subscriber& subscriber);

// The imported changes that the publisher knows of.
class Arrived {
 public:
  explicit Arrived(PublisherStore& store);

  [[nodiscard]] std::vector<RelayId> missing_from(std::vector<RelayId> ids) const;
  [[nodiscard]] bool has(RelayId id) const { return ids_.contains(id); }

 private:
  std::unordered_set<RelayId> ids_;
};

}  // namespace syncline
