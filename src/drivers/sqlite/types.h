#pragma once

#include <string>

#include "data/type.h"

namespace syncline::sqlite {

constexpr std::string_view kEngine = "sqlite";

// The affinity follows SQLite's rules. The kind is what the declaration suggests, and binds no value.
Type describe_type(const std::string& declared);

// A declaration whose affinity leaves the values of another engine's type alone.
std::string native_type_for(const Type& type);

}  // namespace syncline::sqlite
