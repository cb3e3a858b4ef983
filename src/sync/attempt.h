#pragma once

#include <vector>

#include "base/address.h"
#include "connector/registry.h"
#include "sync/context.h"

namespace syncline {

struct SyncJob {
  Address source;
  Address target;
  SyncOptions options;
};

// What a run needs from outside.
struct Environment {
  const Registry& drivers;
  Cancellation& cancellation;
  Observer& observer;
};

// One pass over the tables, on one snapshot of the source.
class Attempt {
 public:
  // Connects to both sides.
  Attempt(const SyncJob& job, const Environment& environment);

  // Syncs the tables of `only`, or if the report is still empty, all that the job selects. A table's failure goes into
  // its report; what is thrown concerns them all.
  void run(RunReport& report, const std::vector<TableName>& only);

 private:
  struct Task;
  std::vector<Task> plan(RunReport& report, const std::vector<TableName>& only);
  void work(std::vector<Task>& tasks);

  const SyncJob& job_;
  const Environment& environment_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<Target> target_;
};

}  // namespace syncline
