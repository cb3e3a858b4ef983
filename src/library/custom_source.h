#pragma once

#include "connector/registry.h"
#include "library/syncline.h"

namespace syncline {

// The source must outlive the driver.
Driver driver_of(const api::Source& source);

}  // namespace syncline
