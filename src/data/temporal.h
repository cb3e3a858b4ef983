#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

// Dates and timestamps count from 2000-01-01 in the proleptic Gregorian calendar. From 1970, microseconds in 64 bits
// would not reach PostgreSQL's last year.
namespace syncline::temporal {

constexpr std::int64_t kInfinity = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kMinusInfinity = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kMicrosPerSecond = 1'000'000;
constexpr std::int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;

// Empty if the calendar has no such day. Year 0 is 1 BC.
std::optional<std::int64_t> days_of(std::int64_t year, unsigned month, unsigned day);
constexpr std::int64_t micros_of(std::int64_t hours, std::int64_t minutes, std::int64_t seconds, std::int64_t micros) {
  return ((hours * 60 + minutes) * 60 + seconds) * kMicrosPerSecond + micros;
}
std::int64_t now();

// Each writes at most kMaxTextSize bytes and returns their end. Fractions have no trailing zeros.
constexpr size_t kMaxTextSize = 48;
char* write_date(char* out, std::int64_t days);
char* write_time(char* out, std::int64_t micros);
char* write_timestamp(char* out, std::int64_t micros, bool with_zone);
char* write_iso_duration(char* out, std::int64_t micros);

// Each takes the whole text, and is empty if that is something else or would lose digits.
std::optional<std::int64_t> parse_date(std::string_view text);
std::optional<std::int64_t> parse_time(std::string_view text);
// With `with_zone` the text must state its offset; without, it must not.
std::optional<std::int64_t> parse_timestamp(std::string_view text, bool with_zone);

}  // namespace syncline::temporal
