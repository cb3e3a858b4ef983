#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/type.h"

// Types where there is no engine to spell them: in files and scripts.

namespace syncline {

// The type that holds the same values, with nothing of an engine. An array becomes JSON.
Type plain_type(const Type& type);
// Also takes the usual names of SQL, such as varchar(20). Empty for an unknown name.
std::optional<Type> parse_plain_type(std::string_view name);

}  // namespace syncline
