#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace syncline::cli {

using Json = nlohmann::ordered_json;

inline std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline void print_json(const Json& json) { fmt::print("{}\n", json_text(json, 2)); }

inline Json json_of(const Error& error) { return {{"message", error.what()}, {"hint", error.hint()}}; }

}  // namespace syncline::cli
