#pragma once

#include <algorithm>

#include "base/cancellation.h"
#include "base/pool.h"
#include "config/options.h"
#include "connector/registry.h"
#include "connector/source.h"
#include "connector/target.h"
#include "sync/pacer.h"
#include "sync/report.h"

namespace syncline {

// A link is slow if a round trip takes longer.
constexpr double kFarSeconds = 0.004;

// What a run needs from outside.
struct Environment {
  const Registry& drivers;
  Cancellation& cancellation;
  Observer& observer;
};

enum class Purpose : std::uint8_t {
  Sync,
  Verify,
  Repair,   // a sync that digests the target's rows afresh
  Cutover,  // a last sync
};

// What the tables of one attempt share. A thread takes a source before a target, and waits for neither while it holds
// a target, so threads cannot wait for each other in a circle.
struct Context {
  const SyncOptions& options;
  Purpose purpose;
  Cancellation& cancellation;
  Observer& observer;
  Pool<Source>& sources;
  Pool<Target>& targets;
  Pacer& pacer;
  size_t workers;  // tables at a time
  // For the transaction of an incremental read. Gives whether it has written.
  std::function<bool(Target&, Source&)> save_bookmark;

  // A load has about three batches for each connection in flight, and converting can double a batch.
  [[nodiscard]] size_t batch_bytes() const {
    return std::clamp<size_t>(options.memory_bytes / options.parallel / 16, size_t{32} << 10U, size_t{2} << 20U);
  }
  [[nodiscard]] size_t compare_bytes() const { return options.memory_bytes / workers / 4 * 3; }
};

}  // namespace syncline
