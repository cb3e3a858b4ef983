#include "report/words.h"

#include <fmt/core.h>

#include "base/strings.h"
#include "data/text_form.h"

namespace syncline {

std::string printable(std::string_view text) {
  std::string out;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    out += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return out;
}

std::string shortened(std::string_view text) {
  size_t end = std::min<size_t>(text.size(), 300);
  while (end > 0 && end < text.size() && !starts_character(text[end])) --end;
  return printable(text.substr(0, end)) + (end < text.size() ? "..." : "");
}

std::string time_text(std::int64_t micros) {
  Buffer scratch;
  return std::string(text_form(Value::of_integer(micros), Kind::TimestampTz, scratch));
}

std::string with_separators(std::uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, 1, ',');
  return text;
}

std::string spoken_seconds(double seconds) {
  if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 60) return fmt::format("{:.1f} s", seconds);
  const auto whole = static_cast<std::int64_t>(seconds);
  return whole < 3600 ? fmt::format("{} min {} s", whole / 60, whole % 60)
                      : fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string plural(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_separators(count), noun, count == 1 ? "" : "s");
}

}  // namespace syncline
