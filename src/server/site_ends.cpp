#include "server/site_ends.h"

#include <fmt/core.h>

#include "server/log.h"

namespace syncline::server {

void SiteEnds::configure(const std::vector<SiteConfig>& sites) {
  std::vector<std::shared_ptr<End>> former;  // they end after the lock
  const std::lock_guard lock(mutex_);
  std::erase_if(ends_, [&](const auto& entry) {
    if (std::ranges::count(sites, entry.second->config) > 0) return false;
    entry.second->stop.request();
    entry.second->worker->stop();
    former.push_back(entry.second);
    return true;
  });
  for (const SiteConfig& site : sites) {
    if (!site.database || ends_.contains(site.name)) continue;
    const auto end = ends_[site.name] = std::make_shared<End>();
    end->config = site;
    end->worker = std::make_shared<remote::SiteWorker>(*site.database, drivers_);
    if (!site.url.empty() && !diallers_.start([this, end] { dial(*end); }))
      end->failure = "there is no thread to spare";
  }
}

void SiteEnds::dial(End& end) {
  bool is_first = true;
  remote::Dialler(end.config, store_).serve(*end.worker, end.stop, [&](const std::string& failure) {
    const std::lock_guard lock(mutex_);
    const bool is_news = std::exchange(end.failure, failure) != failure;
    if (std::exchange(is_first, false) || is_news)
      log(fmt::format("site {}: {}", end.config.name, failure.empty() ? "connected to " + end.config.url : failure));
  });
}

std::shared_ptr<remote::SiteWorker> SiteEnds::called_worker(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = ends_.find(name);
  return found == ends_.end() || !found->second->config.url.empty() ? nullptr : found->second->worker;
}

Json SiteEnds::status() const {
  const std::lock_guard lock(mutex_);
  Json all = Json::array();
  for (const auto& [name, end] : ends_) {
    const std::optional<double> seconds = end->worker->seconds_since_call();
    all.push_back({{"name", name},
                   {"database", end->config.database.value_or(Address()).display()},
                   {"dials", end->config.url.empty() ? Json() : Json(end->config.url)},
                   {"seconds_since_call", seconds ? Json(*seconds) : Json()},
                   {"error", end->failure.empty() ? Json() : Json(end->failure)}});
  }
  return all;
}

}  // namespace syncline::server
