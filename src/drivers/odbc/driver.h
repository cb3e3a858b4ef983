#pragma once

#include <memory>

#include "base/address.h"
#include "base/cancellation.h"
#include "connector/source.h"

namespace syncline::odbc {

std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation);

}  // namespace syncline::odbc
