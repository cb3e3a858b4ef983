#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/error.h"

namespace syncline {

using Json = nlohmann::ordered_json;

constexpr int kMostJsonNesting = 64;

// Throws ErrorKind::Usage beyond kMostJsonNesting. The library copies and prints by recursion.
void check_nesting(std::string_view json);
// For text from elsewhere. Throws ErrorKind::Usage.
Json parse_json(std::string_view text);

inline std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline Json json_of(const Error& error) { return {{"message", error.what()}, {"hint", error.hint()}}; }

}  // namespace syncline
