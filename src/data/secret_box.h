#pragma once

#include <string>
#include <string_view>

namespace syncline {

// Encrypts a secret for storing, as hex. The key comes from SYNCLINE_SECRET_KEY, or else from a file in the user's
// configuration folder, which `seal` makes. Both throw ErrorKind::Usage.
std::string seal(std::string plain);
std::string unseal(const std::string& sealed);

// Of so many random bytes.
std::string random_hex(size_t bytes);
// For a random token, which needs no salt.
std::string token_hash(std::string_view token);

}  // namespace syncline
