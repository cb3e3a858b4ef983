#pragma once

#include <deque>
#include <vector>

#include "config/job.h"
#include "connector/registry.h"
#include "net/tunnel.h"
#include "sync/family_sync.h"
#include "sync/foreign_keys.h"

namespace syncline {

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
  Attempt(const Job& job, Purpose purpose, const Environment& environment);

  // Works on the tables of `only`, or if the report is still empty, on all that the job selects. A table's failure goes
  // into its report; what is thrown concerns them all.
  void run(RunReport& report, const std::vector<TableName>& only);

 private:
  void plan(RunReport& report, const std::vector<TableName>& only);
  [[nodiscard]] std::vector<TablePlan*> plans();
  void work(const Context& context);
  void finish_tables(Target& target);
  void record_history(Target& target);

  const Job& job_;
  Purpose purpose_;
  const Environment& environment_;
  Tunnel source_way_;
  Tunnel target_way_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<Target> target_;
  std::int64_t started_ = 0;
  std::deque<Task> tasks_;
  KeyPlan keys_;
};

}  // namespace syncline
