#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/json.h"
#include "remote/dialler.h"

namespace syncline::server {

// The sites whose databases this server stands in front of. Every method is thread-safe.
class SiteEnds {
 public:
  SiteEnds(const Registry& drivers, LocalStore& store) : drivers_(drivers), store_(store) {}
  ~SiteEnds() { configure({}); }
  SiteEnds(const SiteEnds&) = delete;
  SiteEnds& operator=(const SiteEnds&) = delete;

  // A site whose settings are the same goes on undisturbed.
  void configure(const std::vector<SiteConfig>& sites);
  // Null unless the publisher dials that site.
  std::shared_ptr<remote::SiteWorker> called_worker(const std::string& name) const;
  [[nodiscard]] Json status() const;

 private:
  struct End {
    SiteConfig config;
    std::shared_ptr<remote::SiteWorker> worker;
    Cancellation stop;
    std::string failure;  // under the mutex
  };

  void dial(End& end);

  const Registry& drivers_;
  LocalStore& store_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<End>> ends_;
  Workers diallers_;
};

}  // namespace syncline::server
