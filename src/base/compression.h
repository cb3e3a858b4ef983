#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace syncline {

// One zstd frame, made for speed.
std::string compressed(std::string_view bytes);
// Throws if the frame is damaged, or holds more.
std::string decompressed(std::string_view frame, size_t most_bytes = SIZE_MAX);

}  // namespace syncline
