#pragma once

#include <string>

#include "base/address.h"

namespace syncline {

// An address as the publisher keeps it. One with a password is encrypted; see data/secret_box.h.
std::string seal_address(Address address);
Address unseal_address(const std::string& sealed);

}  // namespace syncline
