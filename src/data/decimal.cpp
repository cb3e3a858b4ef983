#include "data/decimal.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/strings.h"

namespace syncline {

std::optional<Decimal> Decimal::parse(std::string_view text) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  Decimal decimal{.negative = text.starts_with('-')};
  const char* start = text.begin() + (decimal.negative ? 1 : 0);
  const char* point = std::find_if_not(start, text.end(), is_digit);
  if (point == start || (*start == '0' && point - start > 1)) return std::nullopt;
  if (*start != '0') decimal.whole = {start, point};
  if (point == text.end()) return decimal;
  decimal.fraction = {point + 1, text.end()};
  if (*point != '.' || decimal.fraction.empty() || !std::ranges::all_of(decimal.fraction, is_digit)) {
    return std::nullopt;
  }
  return decimal;
}

std::string plain_decimal(double number) {
  if (number == 0) return "0";
  std::array<char, 340> text;  // NOLINT(*-member-init): the longest is 5e-324 written out
  return {text.data(), std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed).ptr};
}

std::optional<double> exact_double(std::string_view decimal) {
  const auto given = Decimal::parse(decimal);
  const auto number = parse_number<double>(decimal);
  if (!given || !number) return std::nullopt;
  const std::string text = plain_decimal(*number);
  const auto back = Decimal::parse(text);
  if (!back || back->whole != given->whole || back->fraction != given->significant_fraction()) return std::nullopt;
  return number;
}

std::vector<std::string_view> json_numbers(std::string_view json) {
  std::vector<std::string_view> numbers;
  for (size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '"') {
      for (++i; i < json.size() && json[i] != '"';) i += json[i] == '\\' ? 2 : 1;
    } else if (json[i] == '-' || (json[i] >= '0' && json[i] <= '9')) {
      i += numbers.emplace_back(json.substr(i, json.find_first_not_of("-+.0123456789eE", i) - i)).size() - 1;
    }
  }
  return numbers;
}

}  // namespace syncline
