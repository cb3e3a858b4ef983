#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "connector/cursors.h"
#include "connector/state_store.h"
#include "sync/report.h"
#include "sync/scan_state.h"
#include "sync/table_plan.h"

namespace syncline {

class LogBacklog;

// One table in an attempt, through all its rounds.
struct Task {
  TablePlan plan;
  TableReport* report = nullptr;

  // Also do what costs more than the changes do. Only a run that follows has rounds without.
  bool thorough = true;
  std::string receipt;  // that the source has for it, in this round's snapshot
  Tracking tracking;    // as committed

  std::optional<Standing> standing;  // if it was just read ahead

  // Under `log`.
  const LogBacklog* backlog = nullptr;
  size_t place_in_backlog = 0;
  bool saves_position = true;  // also if nothing has changed, so that the source can let go

  // Where the quick look of a cursor starts. That trails the highest value for a moment, which is when most late
  // commits come.
  struct Poll {
    Cursors::Since since;
    Cursors::Since next;
    Stopwatch age;
  };
  std::optional<Poll> poll;
};

}  // namespace syncline
