#pragma once

#include <condition_variable>
#include <mutex>

#include "base/clock.h"
#include "remote/wire.h"

namespace syncline::remote {

// The line to a site that dials in. Each of its polls brings the reply to one call, and waits for the next.
class Mailbox final : public Line {
 public:
  static constexpr int kPollSeconds = 20;

  std::string exchange(const std::string& call, double patience_seconds, Cancellation& cancellation) override;

  // A call, or its reply.
  struct Letter {
    std::string ticket;
    std::string bytes;
  };
  // Gives no ticket if no call came in time, or a later poll has taken over. A call is handed out until it has a reply.
  Letter poll(Letter reply, const std::function<bool()>& is_gone);
  // A poll of that size has begun to arrive, perhaps slowly.
  void expect(size_t bytes);
  // Ends all polls, now and later.
  void close();
  // 0 during a poll; nothing before the first.
  [[nodiscard]] std::optional<double> seconds_away() const;

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool is_taken_ = false;
  std::string ticket_;
  const std::string* call_ = nullptr;  // while it has no reply
  std::optional<std::string> reply_;
  double allowance_seconds_ = 0;  // for bytes that are under way
  std::uint64_t turn_ = 0;
  int polls_ = 0;
  bool is_closed_ = false;
  Stopwatch since_poll_;  // or since we began to listen
};

}  // namespace syncline::remote
