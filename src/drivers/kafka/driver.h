#pragma once

#include <memory>

#include "base/address.h"
#include "base/cancellation.h"
#include "connector/source.h"
#include "connector/target.h"

namespace syncline::kafka {

std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation);
std::unique_ptr<Target> open_target(const Address& address, Cancellation& cancellation);

}  // namespace syncline::kafka
