#pragma once

#include "base/cancellation.h"
#include "base/error.h"
#include "base/workers.h"
#include "config/service.h"

namespace syncline::server {

// Logs a failure and calls the job's hooks, on a thread of their own. Any thread may use it.
class Alarms {
 public:
  explicit Alarms(std::string folder) : folder_(std::move(folder)) {}
  ~Alarms() { stop_.request(); }
  Alarms(const Alarms&) = delete;
  Alarms& operator=(const Alarms&) = delete;

  void raise(const ScheduledJob& job, const Error& error, int failures);

 private:
  std::string folder_;
  Cancellation stop_;
  Workers threads_;
};

}  // namespace syncline::server
