#pragma once

#include "connector/registry.h"

namespace syncline::postgres {

std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation);
std::unique_ptr<Target> open_target(const Address& address, Cancellation& cancellation);
std::string type_for(const Type& type);

}  // namespace syncline::postgres
