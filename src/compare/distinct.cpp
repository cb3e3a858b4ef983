#include "compare/distinct.h"

namespace syncline {

bool DistinctCheck::all_differ() {
  struct Repeated {};
  std::vector<std::uint64_t> hashes;
  const auto check = [&] {
    std::ranges::sort(hashes);
    if (std::ranges::adjacent_find(hashes) != hashes.end()) throw Repeated();
  };
  try {
    for (size_t partition = 0; partition < kPartitions; ++partition) {
      hashes.clear();
      spool_.replay(partition, [&](const char*& at) {
        hashes.push_back(take_raw<std::uint64_t>(at));
        if (hashes.size() >= 65'536 && std::has_single_bit(hashes.size())) check();  // one hash may fill it
      });
      check();
    }
  } catch (const Repeated&) {
    return false;
  }
  return true;
}

}  // namespace syncline
