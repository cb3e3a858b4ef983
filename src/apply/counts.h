#pragma once

#include <cstdint>

namespace syncline {

struct Counts {
  std::uint64_t inserted = 0;  // also rows that came back to life
  std::uint64_t updated = 0;
  std::uint64_t deleted = 0;
  std::uint64_t rejected = 0;
  std::uint64_t refused = 0;  // of the rejected, those that the target itself turned down
  std::uint64_t zero_dates = 0;
  std::uint64_t erased = 0;  // of the rows that were marked as deleted

  [[nodiscard]] std::uint64_t written() const { return inserted + updated + deleted; }
  void operator+=(const Counts& other) {
    inserted += other.inserted;
    updated += other.updated;
    deleted += other.deleted;
    rejected += other.rejected;
    refused += other.refused;
    erased += other.erased;
    zero_dates += other.zero_dates;
  }
};

}  // namespace syncline
