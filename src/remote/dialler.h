#pragma once

#include <mutex>

#include "config/service.h"
#include "net/http_client.h"
#include "remote/site_worker.h"
#include "state/local_store.h"

namespace syncline::remote {

// The end of a link that dials. It makes its own credential, keeps it encrypted, and has the other end accept it with
// the one-time token. So an answer that is lost while it joins loses nothing.
class Dialler final : public Line {
 public:
  Dialler(SiteConfig config, LocalStore& store) : config_(std::move(config)), store_(store) {}

  // For a publisher.
  std::string exchange(const std::string& call, double patience_seconds, Cancellation& cancellation) override;
  // For a site: polls until the cancellation. `on_state` gets why the publisher is out of reach, or nothing.
  void serve(SiteWorker& worker, Cancellation& cancellation, const std::function<void(const std::string&)>& on_state);

 private:
  HttpResponse post(const std::string& action, const std::string& body, double stall_seconds,
                    Cancellation& cancellation);
  std::string credential();

  const SiteConfig config_;
  LocalStore& store_;
  std::mutex mutex_;
  HttpClient client_;
  std::string credential_;
};

}  // namespace syncline::remote
