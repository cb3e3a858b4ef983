#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

struct pg_result;

namespace syncline::postgres {

// For a result that has an SQLSTATE.
Error server_error(const pg_result* result);

std::string first_line(std::string_view message);

// The SQLSTATE for a slot that another session is reading.
constexpr auto kInUse = "55006";

}  // namespace syncline::postgres
