#pragma once

#include <condition_variable>
#include <thread>

#include "server/alarms.h"
#include "server/job_state.h"
#include "server/run_history.h"

namespace syncline::server {

// The Error::code for a name that the server does not know.
constexpr auto kNotFound = "not found";

// Starts each job when it is due, on a thread of its own, and never while its last run lasts. Every method is
// thread-safe, and throws ErrorKind::Usage for an unknown job.
class Scheduler {
 public:
  Scheduler(Run::Means means, LocalStore& store);
  ~Scheduler() { stop(); }
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  // A run that follows starts afresh if its job has changed, and any other goes on to its end.
  void configure(const std::vector<ScheduledJob>& jobs);
  // Starts no more runs. Those under way get a moment to end, and are then interrupted. Waits for them.
  void stop();

  struct Start {
    std::int64_t id = 0;
    bool is_new = false;  // otherwise it was under way, and with `queues` another will follow it
    std::shared_future<Json> ending;
  };
  Start start(const std::string& name, const std::string& trigger, bool queues = true);
  // A pause also interrupts the present run, and outlasts the server.
  void set_paused(const std::string& name, bool paused);

  [[nodiscard]] std::vector<ScheduledJob> jobs() const;
  [[nodiscard]] ScheduledJob job(const std::string& name);
  [[nodiscard]] Json status() const;
  [[nodiscard]] Json status(const std::string& name);
  [[nodiscard]] Json series(const std::string& name, bool of_day);
  // As RunHistory has them, with the present state of those under way.
  [[nodiscard]] Json runs(const std::string& name, std::int64_t before_id, std::int64_t limit) const;
  [[nodiscard]] Json run(std::int64_t id) const;

 private:
  JobState& find(const std::string& name);
  void launch(JobState& state, const std::string& trigger);
  void work(const std::shared_ptr<Run>& run, std::promise<Json>& ending);
  void on_trouble(const std::string& name, const Error& error);
  // Gives when to look again.
  std::int64_t launch_due(std::int64_t now);
  void keep_time();

  const Run::Means means_;
  LocalStore& store_;
  RunHistory history_;
  Alarms alarms_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, JobState> states_;
  std::vector<std::string> order_;  // of the file
  std::int64_t last_id_;
  bool is_stopping_ = false;
  bool has_freed_memory_ = false;
  Workers runs_;
  std::thread clock_;
};

}  // namespace syncline::server
