#pragma once

#include <cstdint>
#include <vector>

#include "data/row_codec.h"

namespace syncline {

// A hash table of rows by identity, with open addressing.
class RowIndex {
 public:
  struct Entry {
    Hash128 identity;
    std::uint64_t fingerprint = 0;  // of the target's row
    std::uint32_t unmatched = 0;    // live rows of the target that no source row has claimed
    std::uint8_t in_source = 0;     // counts up to 2
    bool marked = false;            // the target has it, marked as deleted
    bool used = false;
  };

  static size_t rows_within(size_t memory_bytes) { return memory_bytes / sizeof(Entry) / 3 * 2; }

  void reset(size_t expected_rows) {
    slots_.clear();
    slots_.resize(expected_rows + expected_rows / 2 + 16);
    used_ = 0;
  }

  Entry* find(const Hash128& identity) {
    Entry& slot = slot_for(identity);
    return slot.used ? &slot : nullptr;
  }

  Entry& find_or_add(const Hash128& identity) {
    if (used_ >= slots_.size() / 8 * 7) grow();
    Entry& slot = slot_for(identity);
    if (!slot.used) {
      slot = {.identity = identity, .used = true};
      ++used_;
    }
    return slot;
  }

 private:
  Entry& slot_for(const Hash128& identity) {
    const std::uint64_t mixed = (identity.low * 0x9E3779B97F4A7C15U) >> 32U;
    size_t at = mixed * slots_.size() >> 32U;
    while (slots_[at].used && slots_[at].identity != identity) at = at + 1 == slots_.size() ? 0 : at + 1;
    return slots_[at];
  }

  void grow() {
    std::vector<Entry> old(slots_.size() * 2);
    old.swap(slots_);
    for (const Entry& entry : old) {
      if (entry.used) slot_for(entry.identity) = entry;
    }
  }

  std::vector<Entry> slots_;
  size_t used_ = 0;
};

}  // namespace syncline
