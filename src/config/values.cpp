#include "config/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include <ctime>
#include "base/error.h"
#include "base/strings.h"
#include "data/temporal.h"

namespace syncline {

bool parse_switch(std::string_view text) { return parse_choice(text, "false|true|no|yes|off|on") % 2 == 1; }

std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto count = parse_number<std::uint64_t>(text);
  if (count && *count >= least && *count <= most) return *count;
  throw Error(ErrorKind::Usage, most < std::numeric_limits<std::int64_t>::max()
                                    ? fmt::format("expected a whole number from {} to {}", least, most)
                                    : fmt::format("expected a whole number of at least {}", least));
}

std::uint64_t parse_size(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  const std::string unit = lowercase(trimmed(text.substr(digits.size())));
  const auto number = parse_number<double>(digits);
  const size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit[0]);
  const std::string_view tail = std::string_view(unit).substr(unit.empty() ? 0 : 1);
  if (!number || *number > 1e12 || power == std::string_view::npos || !(tail.empty() || tail == "b" || tail == "ib")) {
    throw Error(ErrorKind::Usage, "expected a size such as 256MB or 2GB");
  }
  return static_cast<std::uint64_t>(std::min(std::ldexp(*number, 10 * static_cast<int>(power)), 1e15));
}

std::int64_t parse_seconds(std::string_view text) {
  constexpr std::array<std::int64_t, 5> kUnits = {1, 60, 3600, 86'400, 604'800};
  const size_t unit = text.empty() ? kUnits.size() : std::string_view("smhdw").find(text.back());
  const auto count = parse_number<std::uint32_t>(trimmed(text.substr(0, text.size() - 1)));
  if (unit >= kUnits.size() || !count || *count * kUnits.at(unit) > 5200 * kUnits.back()) {
    throw Error(ErrorKind::Usage, "expected a duration such as 90s, 15m, 12h, 30d or 2w, of at most 100 years");
  }
  return *count * kUnits.at(unit);
}

std::chrono::milliseconds parse_period(std::string_view text) {
  const std::int64_t count =
      text.ends_with("ms") ? static_cast<std::int64_t>(parse_count(text.substr(0, text.size() - 2), 1, 86'400'000))
                           : 1000 * parse_seconds(text);
  if (count == 0) throw Error(ErrorKind::Usage, "expected a duration of at least 1ms");
  return std::chrono::milliseconds(count);
}

std::int64_t parse_moment(std::string_view text) {
  constexpr size_t kMinutesEnd = 16;
  std::string whole(trimmed(text));
  if (whole.size() >= kMinutesEnd && (whole.size() == kMinutesEnd || whole[kMinutesEnd] != ':'))
    whole.insert(kMinutesEnd, ":00");
  if (const auto zoned = temporal::parse_timestamp(whole, true)) return *zoned;
  const auto local = temporal::parse_timestamp(whole, false);
  if (!local || std::abs(*local / temporal::kMicrosPerDay) > 400'000)
    throw Error(ErrorKind::Usage, "expected a time such as 2030-01-31 18:00");
  constexpr std::time_t kUnixTimeOf2000 = 946'684'800;
  const std::time_t as_if_utc = *local / temporal::kMicrosPerSecond + kUnixTimeOf2000;
  std::tm parts{};
  (void)gmtime_r(&as_if_utc, &parts);
  parts.tm_isdst = -1;
  return *local + (std::mktime(&parts) - as_if_utc) * temporal::kMicrosPerSecond;
}

size_t parse_choice(std::string_view text, std::string_view choices) {
  const std::vector<std::string_view> words = split(choices, '|');
  const auto found = std::ranges::find(words, lowercase(text));
  if (found == words.end()) throw Error(ErrorKind::Usage, fmt::format("expected one of {}", fmt::join(words, ", ")));
  return found - words.begin();
}

std::vector<std::string> parse_names(std::string_view text) {
  std::vector<std::string> names;
  for (const std::string_view piece : split(text, ',')) {
    std::string name(trimmed(piece));
    if (name.empty() || std::ranges::count(names, name) > 0) break;
    names.push_back(std::move(name));
  }
  if (names.empty() || names.size() != split(text, ',').size()) {
    throw Error(ErrorKind::Usage, "expected distinct column names between commas");
  }
  return names;
}

}  // namespace syncline
