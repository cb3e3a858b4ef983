#pragma once

#include <string>
#include <string_view>

#include "compare/range_digests.h"
#include "connector/state_store.h"

namespace syncline {

// The checkpoint of a table under `scan`.
struct ScanState {
  bool loaded = false;  // the first load has ended, and its indexes are built
  bool trusted = true;  // the digests describe the target's rows; otherwise all are compared
  std::string mark;     // from ChangeProbe, of the last complete pass
  RangeDigests digests;

  // Adds what the writers of a first load have committed.
  void take_in_lanes(const std::vector<StoredStream>& streams);

  [[nodiscard]] std::string encode() const;
  // What is damaged comes back as not trusted.
  static ScanState decode(std::string_view bytes);
};

}  // namespace syncline
