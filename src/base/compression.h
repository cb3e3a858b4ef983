#pragma once

#include <string>
#include <string_view>

namespace syncline {

// One zstd frame, made for speed.
std::string compressed(std::string_view bytes);
// Throws if the frame is damaged.
std::string decompressed(std::string_view frame);

}  // namespace syncline
