#pragma once

#include <memory>

#include "base/address.h"
#include "publish/site.h"
#include "sync/context.h"

namespace syncline {

// A subscriber that is a database within reach. Unless it `may_be_new`, a file that is missing is out of reach.
std::unique_ptr<Site> open_database_site(const Address& address, bool may_be_new, const Environment& environment,
                                         size_t memory_bytes);

}  // namespace syncline
