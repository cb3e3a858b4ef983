#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/buffer.h"

// Numbers and dates as people write them.

namespace syncline::records {

struct Number {
  std::string_view plain;  // as in data/decimal.h; it lies in the text or the scratch
  size_t whole_digits = 0;
  size_t scale = 0;
  bool has_groups = false;
  bool has_exponent = false;
  bool is_negative_zero = false;
};

// `mark` comes before the fraction, and the other of point and comma may group digits. Unless `is_surely_number`, it is
// empty for what may be a code: 007, +49, or 1e3, whose exponent has neither a sign nor a fraction.
std::optional<Number> parse_spelled_number(std::string_view text, char mark, bool is_surely_number, Buffer& scratch);

struct Moment {
  std::int64_t value = 0;  // days, or with a time microseconds; see data/temporal.h
  bool has_time = false;
  bool has_zone = false;
  bool needs_order = false;  // day and month are both numbers, and come before the year
  bool is_dotted = false;
};

std::optional<Moment> parse_iso_moment(std::string_view text);
// Also 31.12.2024, 2024/12/31, Dec 31, 2024 11:59 PM and the like. The year needs four digits.
std::optional<Moment> parse_spelled_moment(std::string_view text, bool day_first);

std::optional<bool> parse_boolean(std::string_view text);
// Whether a field of CSV could be taken for a number or a date.
bool looks_typed(std::string_view text);

}  // namespace syncline::records
