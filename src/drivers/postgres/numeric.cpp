#include "drivers/postgres/numeric.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "data/decimal.h"
#include "drivers/postgres/big_endian.h"

namespace syncline::postgres {
namespace {

constexpr std::uint16_t kNegative = 0x4000;
constexpr std::uint16_t kNaN = 0xC000;
constexpr std::uint16_t kInfinity = 0xD000;
constexpr std::uint16_t kMinusInfinity = 0xF000;
constexpr size_t kMaxWholeDigits = 131'072;
constexpr size_t kMaxScale = 16'383;

char* put_header(char* at, size_t digits, int weight, std::uint16_t sign, size_t scale) {
  at = store(at, static_cast<std::int32_t>(8 + 2 * digits));
  at = store(store(at, static_cast<std::uint16_t>(digits)), static_cast<std::int16_t>(weight));
  return store(store(at, sign), static_cast<std::uint16_t>(scale));
}

}  // namespace

std::optional<std::string_view> decode_numeric(std::string_view field, Arena& arena) {
  if (field.size() < 8) return std::nullopt;
  const auto word = [field](int position) { return load<std::uint16_t>(&field[static_cast<size_t>(position) * 2]); };
  const int digits = word(0);
  const int weight = static_cast<std::int16_t>(word(1));
  const std::uint16_t sign = word(2);
  const int scale = word(3);
  if (std::ssize(field) != 8 + 2 * digits) return std::nullopt;
  if (sign == kNaN) return "NaN";
  if (sign == kInfinity) return "Infinity";
  if (sign == kMinusInfinity) return "-Infinity";

  const auto put_digit = [&](char* at, int position) {
    const int digit = position >= 0 && position < digits ? word(4 + position) : 0;
    at[0] = static_cast<char>('0' + digit / 1000);
    at[1] = static_cast<char>('0' + digit / 100 % 10);
    at[2] = static_cast<char>('0' + digit / 10 % 10);
    at[3] = static_cast<char>('0' + digit % 10);
    return at + 4;
  };
  char* start = arena.allocate(4 * (std::max(weight, 0) + 1) + scale + 5) + 1;
  char* point = start;
  for (int position = std::min(weight, 0); position <= weight; ++position) {
    point = put_digit(point, weight < 0 ? -1 : position);
  }
  while (start + 1 < point && *start == '0') ++start;
  if (sign == kNegative) *--start = '-';
  if (scale == 0) return std::string_view(start, point);
  *point = '.';
  char* at = point + 1;
  for (int position = weight + 1; at <= point + scale; ++position) at = put_digit(at, position);
  return std::string_view(start, point + 1 + scale);
}

bool encode_numeric(Buffer& out, std::string_view text) {
  const auto decimal = Decimal::parse(text);
  if (!decimal) {
    if (!Decimal::is_special(text)) return false;
    const std::uint16_t infinity = text.starts_with('-') ? kMinusInfinity : kInfinity;
    out.end_at(put_header(out.room(12), 0, 0, text == "NaN" ? kNaN : infinity, 0));
    return true;
  }
  const std::string_view whole = decimal->whole;
  const std::string_view fraction = decimal->fraction;
  if (whole.size() > kMaxWholeDigits || fraction.size() > kMaxScale) return false;
  // The server strips zero digits at both ends.
  const size_t whole_digits = (whole.size() + 3) / 4;
  const size_t digits = whole_digits + (fraction.size() + 3) / 4;
  char* at = put_header(out.room(12 + 2 * digits), digits, static_cast<int>(whole_digits) - 1,
                        decimal->negative ? kNegative : 0, fraction.size());
  int digit = 0;
  size_t filled = 4 * whole_digits - whole.size();
  const auto add = [&](char c) {
    digit = digit * 10 + (c - '0');
    if (++filled % 4 == 0) at = store(at, static_cast<std::uint16_t>(std::exchange(digit, 0)));
  };
  std::ranges::for_each(whole, add);
  std::ranges::for_each(fraction, add);
  while (filled % 4 != 0) add('0');
  out.end_at(at);
  return true;
}

}  // namespace syncline::postgres
