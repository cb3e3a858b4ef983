#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace syncline::mysql {

Error server_error(unsigned code, std::string_view sqlstate, const std::string& message);

}  // namespace syncline::mysql
