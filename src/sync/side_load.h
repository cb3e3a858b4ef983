#pragma once

#include <atomic>
#include <optional>
#include <thread>

#include "sync/attempt.h"

namespace syncline {

// The first load of tables that come while a run follows the log, on connections and a thread of its own.
class SideLoad {
 public:
  SideLoad(const Job& job, const Environment& environment) : job_(job), environment_(environment) {}
  ~SideLoad() { end(); }
  SideLoad(const SideLoad&) = delete;
  SideLoad& operator=(const SideLoad&) = delete;

  // For the attempts of the run itself.
  Attempt::Aside aside;

  // Starts on the tables that have been put aside, unless it is at work.
  void start();
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  // Interrupts it if need be. The next attempt takes the tables back, and reports on any that failed.
  RunReport end();

 private:
  const Job& job_;
  const Environment& environment_;
  std::optional<Cancellation> cancellation_;
  RunReport report_;
  std::atomic<bool> has_ended_ = false;
  std::thread thread_;
};

}  // namespace syncline
