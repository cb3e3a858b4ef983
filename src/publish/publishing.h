#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "publish/link.h"

namespace syncline {

struct PublishOptions {
  std::vector<std::string> names;  // all, if there are none
  std::optional<std::chrono::milliseconds> every;
  std::optional<std::int64_t> until;  // see data/temporal.h
  size_t export_limit = 5000;
  std::string on_service_lock;  // a shell command
  std::optional<DeleteLimit> max_delete;
  size_t parallel = SyncOptions::default_parallel();
  size_t memory_bytes = size_t{64} << 20U;
};

// With `open_site` for subscribers that are databases.
LinkOptions link_options(const PublishOptions& options, const Environment& environment, size_t subscribers);

// Serves each subscriber on a thread of its own: once, or until the end or a cancellation. Gives each one's totals
// and last status, by name. `on_cycle` is called from those threads.
std::vector<Outcome> publish(const Address& address, const PublishOptions& options, const Environment& environment,
                             const std::function<void(const Outcome&)>& on_cycle);

}  // namespace syncline
