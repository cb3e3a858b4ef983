#pragma once

#include <string>
#include <string_view>

#include "base/buffer.h"

// Bytes and numbers as Kafka Connect's JSON has them. The readers throw records::Malformed.

namespace syncline::kafka {

// With its quotes.
void append_base64(Buffer& out, std::string_view bytes);
std::string from_base64(std::string_view text);

// The bytes of a plain decimal times 10^scale, which must be whole.
std::string unscaled_bytes(std::string_view decimal, int scale);
std::string decimal_of(std::string bytes, std::int64_t scale);

}  // namespace syncline::kafka
