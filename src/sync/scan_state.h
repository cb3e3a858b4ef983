#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compare/range_digests.h"
#include "config/options.h"
#include "connector/change_feed.h"
#include "connector/state_store.h"

namespace syncline {

// Where a table stands under a capture mode other than `scan`.
struct Tracking {
  Capture mode = Capture::Scan;
  std::uint64_t fingerprint = 0;  // see CapturePlan; of a shared table, that of its record
  std::uint64_t rows = 0;         // of the source
  std::uint64_t rejects = 0;
  // Under `trigger`, a receipt; under `log`, the source's. Under a cursor, the value from which rows were digested
  // whole.
  std::string position;
  std::int64_t time = 0;  // under `log`, when it came there

  std::string former_receipt;  // the last that the source is known to have had
  Witness witness;             // of the entries between the two

  bool bucketed = false;
  std::uint64_t weight = 0;  // of the census, when its ranges were chosen
};

// The checkpoint of a table.
struct ScanState {
  bool loaded = false;   // the first load has ended, and its indexes are built
  bool trusted = true;   // the rest describes the target's rows; otherwise all are compared
  std::string mark;      // from ChangeProbe, of the last complete pass
  RangeDigests digests;  // of a tracked table, only the unsettled ranges
  Tracking tracking;

  [[nodiscard]] bool is_tracked() const { return tracking.mode != Capture::Scan; }
  [[nodiscard]] std::uint64_t rows() const { return is_tracked() ? tracking.rows : digests.total().rows; }

  // Adds what the writers of a first load have committed.
  void take_in_lanes(const std::vector<StoredStream>& streams);

  [[nodiscard]] std::string encode() const;
  // What is damaged comes back as not trusted.
  static ScanState decode(std::string_view bytes);
};

}  // namespace syncline
