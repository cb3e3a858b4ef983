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

  // Call it when all is set. Throws ErrorKind::Usage if the options do not suit the addresses.
  void settle();

  bool operator==(const Job&) const = default;
};

}  // namespace syncline
