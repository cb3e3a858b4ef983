#include "server/outside.h"

#include <fmt/core.h>

#include <filesystem>

#include "adapter/site.h"
#include "publish/administration.h"
#include "remote/remote_site.h"
#include "server/tokens.h"

namespace syncline::server {

const JobFile& Outside::file() {
  if (std::error_code ignored; !file_ && !std::filesystem::exists(path_, ignored))
    throw Error(ErrorKind::Usage, "this needs a job file, and there is no " + path_, "Name one with -c.");
  return file_ ? *file_ : file_.emplace(path_);
}

LocalStore& Outside::store() {
  const std::lock_guard lock(mutex_);
  return store_ ? *store_ : store_.emplace(file().state_path());
}

adapter::Adapter& Outside::adapter(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (served_ && std::ranges::count(served_->adapters, id, &AdapterConfig::id) == 0)
    throw Error(ErrorKind::Usage, "the job file has no adapter " + id, "Add it under the key adapters.");
  if (const auto found = adapters_.find(id); found != adapters_.end()) return found->second;
  const AdapterConfig config = file().adapter(id);
  return adapters_.try_emplace(id, config, store(), nullptr).first->second;
}

Driver Outside::driver(records::OpenStore open_store) {
  return {[this](const Address& address, Cancellation& cancellation) {
            return adapter::open_source(adapter(address.path), cancellation);
          },
          [this, open_store](const Address& address, Cancellation& cancellation) {
            return adapter::open_target(adapter(address.path), cancellation, open_store);
          }};
}

OpenSite Outside::open_site() {
  return [this](const Address& address, bool may_be_new, const Environment& environment, size_t /*memory_bytes*/) {
    return address.scheme == "adapter" ? adapter::open_site(adapter(address.path), environment.cancellation)
                                       : remote::open_site(line(address.path), may_be_new, environment.cancellation);
  };
}

std::vector<std::string> Outside::remove_subscriber(Publisher& publisher, const std::string& name,
                                                    const LinkOptions& options, bool forced) {
  const Subscriber subscriber = chosen_subscribers(publisher.list(), {name})[0];
  std::vector<std::string> notes = syncline::remove_subscriber(publisher, name, options, forced);
  if (!subscriber.is_remote()) return notes;
  std::error_code ignored;
  const bool is_revoked =
      std::filesystem::exists(path_, ignored) && Tokens(store()).revoke_site(Address::parse(subscriber.address).path);
  notes.push_back(is_revoked ? "Its token is revoked."
                             : "Where its token was made, run: syncline token revoke " + subscriber.address);
  return notes;
}

std::optional<SiteConfig> Outside::site_config(const std::string& site) {
  if (!served_) return file().site(site);
  const auto found = std::ranges::find(served_->sites, site, &SiteConfig::name);
  return found == served_->sites.end() ? std::nullopt : std::optional(*found);
}

std::shared_ptr<remote::Line> Outside::line(const std::string& site) {
  const std::lock_guard lock(mutex_);
  std::error_code ignored;
  const std::optional<SiteConfig> config =
      served_ || std::filesystem::exists(path_, ignored) ? site_config(site) : std::nullopt;
  if (config && config->database) {
    throw Error(ErrorKind::Usage,
                fmt::format("this job file gives site {} a database, as only the site's own does", site),
                "At the publisher, give it a url or nothing.");
  }
  if (config && !config->url.empty()) return std::make_shared<remote::Dialler>(*config, store());
  if (served_) return mailbox(site);
  throw Error(ErrorKind::Usage, fmt::format("site {} has no url in {}, so it dials in", site, path_),
              "Only syncline serve can reach it: use its dashboard or API.");
}

std::shared_ptr<remote::Mailbox> Outside::mailbox(const std::string& site) {
  const std::lock_guard lock(mutex_);
  if (const auto config = site_config(site); config && (config->database || !config->url.empty())) return nullptr;
  std::shared_ptr<remote::Mailbox>& mailbox = mailboxes_[site];
  if (!mailbox) mailbox = std::make_shared<remote::Mailbox>();
  if (is_closed_) mailbox->close();
  return mailbox;
}

void Outside::serve(const ServiceConfig& config, adapter::Adapter::StartSync start_sync) {
  const std::lock_guard lock(mutex_);
  served_ = config;
  start_sync_ = std::move(start_sync);
  for (auto& [id, each] : adapters_) {
    if (std::ranges::count(config.adapters, id, &AdapterConfig::id) == 0) each.reconfigure({.id = id});
  }
  for (const AdapterConfig& each : config.adapters)
    adapters_.try_emplace(each.id, each, store(), start_sync_).first->second.reconfigure(each);
}

std::vector<adapter::Adapter*> Outside::adapters() {
  const std::lock_guard lock(mutex_);
  std::vector<adapter::Adapter*> all;
  if (served_)
    std::ranges::transform(served_->adapters, std::back_inserter(all),
                           [this](const AdapterConfig& each) { return &adapters_.at(each.id); });
  return all;
}

void Outside::close() {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  for (const auto& [site, mailbox] : mailboxes_) mailbox->close();
  std::vector<adapter::Adapter*> all;
  all.reserve(adapters_.size());
  for (auto& [id, each] : adapters_) all.push_back(&each);
  lock.unlock();
  // Side by side, since each child may take a moment to end.
  Workers closers;
  for (adapter::Adapter* each : all) {
    if (!closers.start([each] { each->close(); })) each->close();
  }
}

}  // namespace syncline::server
