#pragma once

#include <future>
#include <memory>
#include <mutex>

#include "base/clock.h"
#include "base/workers.h"
#include "connector/registry.h"
#include "remote/wire.h"

namespace syncline::remote {

// At a site: carries out the publisher's calls on its database, each once however often it arrives. A new session ends
// the one before. Every method is thread-safe.
class SiteWorker {
 public:
  SiteWorker(Address database, const Registry& drivers) : database_(std::move(database)), drivers_(drivers) {}
  ~SiteWorker() { stop(); }
  SiteWorker(const SiteWorker&) = delete;
  SiteWorker& operator=(const SiteWorker&) = delete;

  // Within two seconds: a call that takes longer is pending, and the publisher asks again. It throws nothing.
  std::string reply_to(std::string_view call);
  // For good.
  void stop();
  [[nodiscard]] std::optional<double> seconds_since_call() const;

 private:
  struct Session;

  std::shared_future<std::string> take(Envelope call);

  const Address database_;
  const Registry& drivers_;
  mutable std::mutex mutex_;
  std::shared_ptr<Session> session_;
  std::shared_future<std::string> reply_;  // to the latest call
  std::int64_t serial_ = 0;
  std::optional<Stopwatch> since_call_;
  bool is_stopped_ = false;
  Workers threads_;
};

}  // namespace syncline::remote
