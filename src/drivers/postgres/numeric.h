#pragma once

#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "data/batch.h"

// The binary form of numeric: four 16-bit words (number of digits, weight of the first, sign, display scale), then
// digits in base 10,000.
namespace syncline::postgres {

// Nothing if the bytes are not a numeric.
std::optional<std::string_view> decode_numeric(std::string_view field, Arena& arena);

// Appends the field with its length. False if the text is no decimal that numeric can hold.
bool encode_numeric(Buffer& out, std::string_view text);

}  // namespace syncline::postgres
