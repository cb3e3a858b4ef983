#pragma once

#include "connector/registry.h"

namespace syncline {

// All but the adapters, which need a job file.
Registry built_in_drivers();

}  // namespace syncline
