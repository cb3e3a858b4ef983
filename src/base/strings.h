#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace syncline {

// The whole of `text` as a number.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

// Empty text has no pieces.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trimmed(std::string_view text);
// Folds ASCII letters only.
std::string lowercase(std::string_view text);
// `text` between two `quote`s, with each quote in it doubled, as SQL does.
std::string enclosed(std::string_view text, char quote);

inline char* write_hex(char* out, char byte) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  out[0] = kDigits[static_cast<unsigned char>(byte) >> 4U];
  out[1] = kDigits[static_cast<unsigned char>(byte) & 15U];
  return out + 2;
}
void append_hex(std::string& out, std::string_view bytes);
std::optional<std::string> from_hex(std::string_view digits);

inline bool starts_character(char utf8_byte) { return (static_cast<unsigned char>(utf8_byte) & 0xC0U) != 0x80U; }
bool is_utf8(std::string_view text);
size_t character_count(std::string_view utf8);

// The number of edits that turn one into the other.
size_t edit_distance(std::string_view a, std::string_view b);
// "Did you mean X?" if one of the names is close to the word; otherwise empty.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& names);

// OrderID and "order id" become order_id.
std::string snake_case(std::string_view name);

}  // namespace syncline
