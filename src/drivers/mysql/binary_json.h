#pragma once

#include <string_view>

#include "base/buffer.h"

namespace syncline::mysql {

// Appends MySQL's binary JSON as the server would print it. Gives false where only the server knows that: for dates,
// decimals and bytes inside it, and doubles that it may print with an exponent. Throws Garbled.
bool append_json_text(Buffer& out, std::string_view binary);

}  // namespace syncline::mysql
