#pragma once

#include <string>

#include "data/type.h"

namespace syncline::postgres {

constexpr std::string_view kEngine = "postgres";

// A built-in type, or one of an extension, as format_type() spells it.
Type describe_type(const std::string& native);

// The built-in type that holds the values of another engine's type.
std::string native_type_for(const Type& type, bool has_postgis);

}  // namespace syncline::postgres
