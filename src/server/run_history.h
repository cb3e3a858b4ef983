#pragma once

#include "base/json.h"
#include "state/local_store.h"

namespace syncline::server {

// The latest runs of each job. A summary is small; a report is what --json would print. Every method is thread-safe.
class RunHistory {
 public:
  static constexpr std::int64_t kMostRuns = 1000;
  static constexpr std::int64_t kMostReports = 100;

  // Runs that were left as running become interrupted.
  explicit RunHistory(LocalStore& store);

  // A failure is logged: the run matters more than its record.
  void save(const Json& summary, const Json& report);
  [[nodiscard]] std::int64_t last_id() const;
  // Latest first. An empty name stands for all jobs.
  [[nodiscard]] Json list(const std::string& job, std::int64_t before_id, std::int64_t limit) const;
  // With its report; null if there is none.
  [[nodiscard]] Json find(std::int64_t id) const;

 private:
  LocalStore& store_;
};

}  // namespace syncline::server
