#pragma once

#include <string>

#include "base/address.h"
#include "config/options.h"

namespace syncline {

struct Job {
  std::string name;  // empty unless it comes from a job file
  Address source;
  Address target;
  SyncOptions options;

  bool operator==(const Job&) const = default;
};

}  // namespace syncline
