#pragma once

#include <string>

#include "base/address.h"

namespace syncline {

// An address as the publisher keeps it. One with a password is encrypted. The key comes from SYNCLINE_SECRET_KEY, or
// else from a file in the user's configuration folder, which `seal` makes.
std::string seal_address(Address address);
Address unseal_address(const std::string& sealed);

}  // namespace syncline
