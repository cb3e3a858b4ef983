#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

// The kinds of value that options take. Each throws ErrorKind::Usage, saying what it expected.
namespace syncline {

bool parse_switch(std::string_view text);
std::uint64_t parse_count(std::string_view text, std::uint64_t least,
                          std::uint64_t most = std::numeric_limits<std::int64_t>::max());
// 512MB, 1.5G, 64MiB: all in powers of 1024.
std::uint64_t parse_size(std::string_view text);
// 90s, 15m, 12h, 30d, 2w.
std::int64_t parse_seconds(std::string_view text);
// The same, or 250ms.
std::chrono::milliseconds parse_period(std::string_view text);
// 2030-01-31 18:00[:00], in local time unless Z or an offset follows. See data/temporal.h.
std::int64_t parse_moment(std::string_view text);
// Gives the position among the choices, which have | between them.
size_t parse_choice(std::string_view text, std::string_view choices);
// Distinct names between commas.
std::vector<std::string> parse_names(std::string_view text);

}  // namespace syncline
