#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "adapter/message.h"
#include "base/cancellation.h"
#include "base/clock.h"

namespace syncline::adapter {

// One life of an adapter, over either transport. After a failure it is of no more use. Every method is thread-safe.
class Session : public std::enable_shared_from_this<Session> {
 public:
  // Gets each call of the adapter, and must answer it from another thread.
  using OnCall = std::function<void(std::weak_ptr<Session>, Message)>;

  explicit Session(OnCall on_call) : on_call_(std::move(on_call)) {}
  virtual ~Session() = default;

  // Gives the answer. The session fails if the adapter shows no sign of life for that long.
  Message call(std::int64_t id, std::string_view method, std::string_view parameters, double timeout_seconds,
               Cancellation& cancellation);
  virtual void send(std::string line) = 0;
  // Only the first cause counts.
  void fail(const std::string& cause);
  // Empty while it works.
  [[nodiscard]] std::string failure() const;

 protected:
  // What is no message fails the session.
  void receive(std::string_view line);
  virtual void on_failure() = 0;
  [[nodiscard]] size_t open_calls() const;

 private:
  OnCall on_call_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, std::optional<Message>> answers_;  // by the ids of open calls
  std::int64_t last_abandoned_ = 0;
  Stopwatch silence_;
  std::string failure_;
};

}  // namespace syncline::adapter
