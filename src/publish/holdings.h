#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "publish/subscriber.h"
#include "state/own_table.h"

namespace syncline {

// The rows of filtered tables that a remote site has been sent, or has sent. It is told that a row has gone only if it
// is among them, since the key of any other is not its business.
class Holdings {
 public:
  explicit Holdings(Target& target) : table_(target, "holdings", {{"site_number"}, {"key_hash"}}, 2) {}

  // These two outside a transaction.
  void install(const std::vector<Table>& present);
  void uninstall(const std::vector<Table>& present);

  // In the open transaction. Hashes are those of hash_of_key.
  void add(const Subscriber& subscriber, std::vector<std::uint64_t> hashes);
  void remove(const Subscriber& subscriber);
  // Sorted.
  [[nodiscard]] std::vector<std::uint64_t> among(const Subscriber& subscriber,
                                                 const std::vector<std::uint64_t>& hashes) const;

 private:
  OwnTable table_;
};

}  // namespace syncline
