#pragma once

#include <fmt/core.h>

#include "base/error.h"

namespace syncline {

// The version of what docs/formats.md describes for a publisher and its subscribers.
constexpr int kPublishVersion = 1;

inline void check_publish_version(std::int64_t version) {
  if (version <= kPublishVersion) return;
  throw Error(ErrorKind::Failed,
              fmt::format("its two-way bookkeeping has format {}, and this release knows only up to {}", version,
                          kPublishVersion),
              "Upgrade Syncline.");
}

}  // namespace syncline
