#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace syncline {

// Names and values may hold control characters, which a terminal would obey.
std::string printable(std::string_view text);
// The same, cut to a few lines.
std::string shortened(std::string_view text);
std::string time_text(std::int64_t micros);
std::string with_separators(std::uint64_t number);
std::string spoken_seconds(double seconds);
std::string plural(std::uint64_t count, std::string_view noun);

}  // namespace syncline
