#include "publish/sealed_address.h"

#include <filesystem>

#include "base/strings.h"
#include "data/secret_box.h"
#include "publish/json.h"

namespace syncline {

// NOLINTBEGIN(misc-use-internal-linkage): the library finds these by argument-dependent look-up
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Address::Host, name, port)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Address, scheme, user, password, hosts, path, parameters, ssh)
// NOLINTEND(misc-use-internal-linkage)

std::string seal_address(Address address) {
  if (address.scheme == "sqlite")
    address.path = std::filesystem::weakly_canonical(std::filesystem::absolute(address.path));
  std::string plain = stored_text(address);
  const auto is_secret = [](const auto& parameter) {
    return lowercase(parameter.first).find("pass") != std::string::npos;
  };
  if (address.password.empty() && std::ranges::none_of(address.parameters, is_secret)) return plain;
  return seal(plain);
}

Address unseal_address(const std::string& sealed) {
  return nlohmann::json::parse(sealed.starts_with('{') ? sealed : unseal(sealed));
}

}  // namespace syncline
