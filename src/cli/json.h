#pragma once

#include <fmt/core.h>

#include "base/json.h"

namespace syncline::cli {

inline void print_json(const Json& json) { fmt::print("{}\n", json_text(json, 2)); }

}  // namespace syncline::cli
