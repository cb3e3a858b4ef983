#include "drivers/records/spellings.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "base/strings.h"
#include "data/temporal.h"

namespace syncline::records {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

[[gnu::always_inline]] inline std::string_view take_while(std::string_view& text, bool (*test)(char)) {
  size_t size = 0;
  while (size < text.size() && test(text[size])) ++size;
  const std::string_view taken = text.substr(0, size);
  text.remove_prefix(taken.size());
  return taken;
}

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Of digits with the point after `point` of them, which may be outside.
Number spell_plainly(bool negative, std::string digits, std::ptrdiff_t point, Buffer& scratch) {
  if (point < 0) digits.insert(0, std::exchange(point, 0) * -1, '0');
  if (point > std::ssize(digits)) digits.resize(point, '0');
  const size_t zeros = std::min<size_t>(digits.find_first_not_of('0'), point);
  Number number{.whole_digits = point - zeros, .scale = digits.size() - point};
  number.is_negative_zero = negative && digits.find_first_not_of('0') == std::string::npos;
  scratch.clear();
  if (negative && !number.is_negative_zero) scratch.append('-');
  scratch.append(number.whole_digits == 0 ? "0" : std::string_view(digits).substr(zeros, number.whole_digits));
  if (number.scale > 0) scratch.append('.');
  scratch.append(std::string_view(digits).substr(point));
  number.plain = scratch.view();
  return number;
}

std::optional<int> take_exponent(std::string_view& rest, bool needs_sign) {
  constexpr int kLargest = 400;  // a double's, with room
  if (!take(rest, "e") && !take(rest, "E")) return std::nullopt;
  const bool negative = take(rest, "-");
  if (!negative && !take(rest, "+") && needs_sign) return std::nullopt;
  const std::optional<int> size = parse_number<int>(take_while(rest, is_digit));
  if (!size || *size > kLargest) return std::nullopt;
  return negative ? -*size : *size;
}

std::optional<Number> parse_unusual_number(std::string_view text, char mark, bool is_surely_number, Buffer& scratch) {
  const bool negative = take(text, "-");
  if (!negative && is_surely_number) take(text, "+");
  std::string digits(take_while(text, is_digit));
  if (digits.size() > 1 && digits[0] == '0' && !is_surely_number) return std::nullopt;
  const size_t first_group = digits.size();
  while (take(text, mark == '.' ? "," : ".") || take(text, "\u00a0") || take(text, "\u202f")) {
    const std::string_view group = take_while(text, is_digit);
    if (group.size() != 3 || first_group == 0 || first_group > 3 || digits[0] == '0') return std::nullopt;
    digits += group;
  }
  const std::ptrdiff_t point = std::ssize(digits);
  if (take(text, {&mark, 1})) {
    digits += take_while(text, is_digit);
    if (std::ssize(digits) == point) return std::nullopt;
  }
  std::optional<int> exponent;
  if (!text.empty()) {
    exponent = take_exponent(text, !is_surely_number && std::ssize(digits) == point);
    if (!exponent) return std::nullopt;
  }
  if (digits.empty() || !text.empty()) return std::nullopt;
  Number number = spell_plainly(negative, std::move(digits), point + exponent.value_or(0), scratch);
  number.has_groups = static_cast<size_t>(point) > first_group;
  number.has_exponent = exponent.has_value();
  return number;
}

// 0 if it is none.
int month_named(std::string_view word) {
  constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                        "may",       "june",     "july",     "august",
                                                        "september", "october",  "november", "december"};
  if (word.size() < 3 || word.size() > 9) return 0;
  const std::string lower = lowercase(word);
  const auto* found = std::ranges::find_if(kMonths, [&](std::string_view name) {
    return name == lower || (name.starts_with(lower) && (lower.size() == 3 || lower == "sept"));
  });
  return found == kMonths.end() ? 0 : static_cast<int>(found - kMonths.begin()) + 1;
}

struct DatePart {
  int number = 0;
  size_t digits = 0;  // 0 for a month's name
};

std::optional<DatePart> take_date_part(std::string_view& text) {
  if (const std::string_view digits = take_while(text, is_digit); !digits.empty())
    return digits.size() > 4 ? std::nullopt
                             : std::optional(DatePart{parse_number<int>(digits).value_or(0), digits.size()});
  const int month = month_named(take_while(text, is_letter));
  return month == 0 ? std::nullopt : std::optional(DatePart{month});
}

// In ISO 8601. Sets what the moment says of its spelling.
std::optional<std::string> take_date(std::string_view& text, bool day_first, Moment& moment) {
  std::array<DatePart, 3> parts;
  std::array<std::string_view, 2> gaps;
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::optional<DatePart> part = take_date_part(text);
    if (!part) return std::nullopt;
    parts.at(i) = *part;
    if (i < 2)
      gaps.at(i) = take_while(text, [](char c) { return std::string_view("./-, ").find(c) != std::string::npos; });
  }
  const bool is_named = parts[0].digits == 0 || parts[1].digits == 0;
  if (!is_named && (gaps[0] != gaps[1] || gaps[0].find_first_of("./-") != 0 || gaps[0].size() > 2)) return std::nullopt;
  auto [day, month, year] = parts;
  if (day.digits == 4) {
    std::swap(day, year);
  } else if (day.digits == 0 || (!is_named && !day_first)) {
    std::swap(day, month);
  }
  if (year.digits != 4 || day.digits == 0 || day.digits > 2 || month.digits > 2 || gaps[1].empty()) return std::nullopt;
  moment.needs_order = !is_named && parts[0].digits != 4;
  moment.is_dotted = gaps[0].starts_with('.');
  return fmt::format("{:04}-{:02}-{:02}", year.number, month.number, day.number);
}

std::optional<std::string> take_time(std::string_view text) {
  const std::string_view hour_digits = take_while(text, is_digit);
  std::optional<int> hours = parse_number<int>(hour_digits);
  const std::string_view rest = take_while(text, [](char c) { return is_digit(c) || c == ':' || c == '.'; });
  if (!hours || hour_digits.size() > 2) return std::nullopt;
  if (!take(text, " ")) take(text, "\u202f");
  std::string suffix = lowercase(text);
  if (suffix == "am" || suffix == "pm") {
    if (*hours == 0 || *hours > 12) return std::nullopt;
    hours = *hours % 12 + (std::exchange(suffix, "") == "pm" ? 12 : 0);
  }
  if (suffix == "z" || suffix == "utc" || suffix == "gmt") suffix = "Z";
  if (suffix.size() == 5 && is_digit(suffix[3])) suffix.insert(3, ":");
  return fmt::format("{:02}{}{}", *hours, rest, suffix);
}

}  // namespace

std::optional<Number> parse_spelled_number(std::string_view text, char mark, bool is_surely_number, Buffer& scratch) {
  std::string_view rest = text.substr(text.starts_with('-') ? 1 : 0);
  const std::string_view whole = take_while(rest, is_digit);
  if (whole.empty() && !rest.starts_with(mark) && !rest.starts_with('+')) return std::nullopt;
  const bool is_zero = whole.starts_with('0');
  if (!whole.empty() && (!is_zero || (whole.size() == 1 && text[0] != '-'))) {
    const Number plain{
        .plain = text, .whole_digits = is_zero ? 0 : whole.size(), .scale = rest.empty() ? 0 : rest.size() - 1};
    if (rest.empty() || (mark == '.' && take(rest, ".") && !take_while(rest, is_digit).empty() && rest.empty()))
      return plain;
  }
  return parse_unusual_number(text, mark, is_surely_number, scratch);
}

std::optional<Moment> parse_iso_moment(std::string_view text) {
  if (text.size() < 10 || !is_digit(text[0])) return std::nullopt;
  if (text.size() < 16 || text[13] == 'B' || text.find(':', 10) == std::string_view::npos) {
    const auto days = temporal::parse_date(text);
    return days ? std::optional(Moment{*days}) : std::nullopt;
  }
  const bool has_zone = std::ranges::any_of(text.substr(13), [](char c) { return c == '+' || c == '-' || c == 'Z'; });
  const auto micros = temporal::parse_timestamp(text, has_zone);
  return micros ? std::optional(Moment{*micros, true, has_zone}) : std::nullopt;
}

std::optional<Moment> parse_spelled_moment(std::string_view text, bool day_first) {
  if (const std::optional<Moment> moment = parse_iso_moment(text)) return moment;
  if (text.size() < 8 || text.size() > 48) return std::nullopt;
  Moment spelling;
  std::optional<std::string> iso = take_date(text, day_first, spelling);
  if (!iso) return std::nullopt;
  if (!text.empty()) {
    const std::optional<std::string> time =
        take(text, ", ") || take(text, " ") || take(text, "T") ? take_time(text) : std::nullopt;
    if (!time) return std::nullopt;
    *iso += " " + *time;
  }
  std::optional<Moment> moment = parse_iso_moment(*iso);
  if (moment) std::tie(moment->needs_order, moment->is_dotted) = std::pair(spelling.needs_order, spelling.is_dotted);
  return moment;
}

std::optional<bool> parse_boolean(std::string_view text) {
  if (text == "true" || text == "TRUE" || text == "True") return true;
  if (text == "false" || text == "FALSE" || text == "False") return false;
  return std::nullopt;
}

bool looks_typed(std::string_view text) {
  Buffer scratch;
  return parse_spelled_number(text, '.', false, scratch) || parse_spelled_number(text, ',', false, scratch) ||
         parse_spelled_moment(text, true) || parse_spelled_moment(text, false);
}

}  // namespace syncline::records
