#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "publish/publisher_store.h"

// An exported sum may include differences from other subscribers. A restored publisher gets each of those back from its
// own subscriber, unless that was restored too. So the export names them, and one that does not come back is noticed.

namespace syncline {

// Stands for one imported change.
using RelayId = std::uint64_t;

// By the hash of a row's key: what other subscribers have sent since this one's last export, as an item's note.
std::unordered_map<std::uint64_t, std::string> relay_notes(PublisherStore& store, const Subscriber& subscriber);

// The imported changes that the publisher knows of.
class Arrived {
 public:
  explicit Arrived(PublisherStore& store);

  [[nodiscard]] std::vector<RelayId> missing_from(std::string_view note) const;
  [[nodiscard]] bool has(RelayId id) const { return ids_.contains(id); }

 private:
  std::unordered_set<RelayId> ids_;
};

}  // namespace syncline
