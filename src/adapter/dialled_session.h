#pragma once

#include <deque>

#include "adapter/session.h"

namespace syncline::adapter {

// With an adapter that dials in. Each of its requests brings lines, and waits for ours.
class DialledSession final : public Session {
 public:
  using Session::Session;

  struct Request {
    std::string_view name;  // that the adapter chose when it started
    std::string_view lines;
    double wait_seconds = 0;
    std::function<bool()> is_gone;
  };
  // Gives no lines if none came in time, or a later request has taken over.
  std::string exchange(const Request& request);
  // Gives false if a call that went to another life of the adapter is still open.
  bool greet(std::string_view name);
  void send(std::string line) override;
  // Ends the present wait, or the next.
  void dismiss();
  // Since the end of its last request; 0 during one.
  [[nodiscard]] std::optional<double> seconds_away() const;

 private:
  void on_failure() override { dismiss(); }

  mutable std::mutex queue_mutex_;
  std::condition_variable queued_;
  std::deque<std::string> lines_;
  std::string name_;
  std::uint64_t turn_ = 0;
  int waiting_ = 0;
  bool is_dismissed_ = false;
  std::optional<Stopwatch> since_request_;
};

}  // namespace syncline::adapter
