#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/process.h"
#include "publish/link.h"

namespace syncline {

// For a subscriber that is no database within reach.
using OpenSite =
    std::function<std::unique_ptr<Site>(const Address&, bool may_be_new, const Environment&, size_t memory_bytes)>;

struct PublishOptions {
  std::vector<std::string> names;  // all, if there are none
  std::optional<std::chrono::milliseconds> every;
  std::optional<std::int64_t> until;  // see data/temporal.h
  size_t export_limit = 5000;
  ShellCommand on_service_lock;
  std::optional<DeleteLimit> max_delete;
  size_t parallel = SyncOptions::default_parallel();
  size_t memory_bytes = size_t{64} << 20U;
  OpenSite open_other;
};

LinkOptions link_options(const PublishOptions& options, const Environment& environment, size_t subscribers);

// Serves each subscriber on a thread of its own: once, or until the end or a cancellation. Gives each one's totals
// and last status, by name. `on_cycle` is called from those threads.
std::vector<Outcome> publish(const Address& address, const PublishOptions& options, const Environment& environment,
                             const std::function<void(const Outcome&)>& on_cycle);

}  // namespace syncline
