#include "sync/names.h"

#include <fmt/core.h>

#include "base/strings.h"
#include "connector/target.h"
#include "data/row_codec.h"

namespace syncline {

void Namespace::reserve(NameUse use, const std::string& name) { try_reserve(use, name); }

bool Namespace::try_reserve(NameUse use, const std::string& name) {
  const auto key = schema_->name_key(use, name);
  return key && taken_.insert(*key).second;
}

std::string Namespace::assign(NameUse use, std::string wanted, const std::string& origin) {
  // The source may itself be a replica, with our columns.
  if (lowercase(wanted).starts_with(kOwnPrefix)) wanted.erase(0, 1);
  if (try_reserve(use, wanted)) return wanted;
  for (std::uint64_t hash = hash_64(origin);; ++hash) {
    const std::string suffix = fmt::format("_{:08x}", static_cast<std::uint32_t>(hash));
    while (!wanted.empty() && !schema_->name_key(use, wanted + suffix)) {
      while (wanted.size() > 1 && !starts_character(wanted.back())) wanted.pop_back();
      wanted.pop_back();
    }
    if (try_reserve(use, wanted + suffix)) return wanted + suffix;
  }
}

}  // namespace syncline
