#include "data/temporal.h"

#include <algorithm>
#include <charconv>
#include <chrono>

namespace syncline::temporal {
namespace {

namespace chrono = std::chrono;

constexpr chrono::sys_days kEpoch = chrono::year(2000) / 1 / 1;
// std::chrono ends at year 32767, but the calendar repeats every 400 years.
constexpr std::int64_t kDaysPerEra = 146'097;

char* write(char* out, std::string_view text) { return std::copy(text.begin(), text.end(), out); }

char* write_two(char* out, std::int64_t number) {
  out[0] = static_cast<char>('0' + number / 10);
  out[1] = static_cast<char>('0' + number % 10);
  return out + 2;
}

char* write_number(char* out, std::int64_t number) { return std::to_chars(out, out + 20, number).ptr; }

char* write_fraction(char* out, std::int64_t micros) {
  if (micros == 0) return out;
  *out++ = '.';
  out = write_two(write_two(write_two(out, micros / 10'000), micros / 100 % 100), micros % 100);
  while (out[-1] == '0') --out;
  return out;
}

char* write_day(char* out, std::int64_t days, bool& before_christ) {
  const chrono::year_month_day date(kEpoch + chrono::days(days % kDaysPerEra));
  std::int64_t year = static_cast<int>(date.year()) + days / kDaysPerEra * 400;
  before_christ = year <= 0;
  if (before_christ) year = 1 - year;
  out = year > 9999 ? write_number(out, year) : write_two(write_two(out, year / 100), year % 100);
  *out++ = '-';
  out = write_two(out, static_cast<unsigned>(date.month()));
  *out++ = '-';
  return write_two(out, static_cast<unsigned>(date.day()));
}

bool is_infinite(std::int64_t moment) { return moment == kInfinity || moment == kMinusInfinity; }
char* write_infinity(char* out, std::int64_t moment) { return write(out, moment > 0 ? "infinity" : "-infinity"); }

// Takes pieces off the front of a text. After a mismatch `ok` stays false.
struct Scanner {
  std::string_view rest;
  bool ok = true;

  bool skip(char wanted) {
    if (!rest.starts_with(wanted)) return false;
    rest.remove_prefix(1);
    return true;
  }
  void expect(char wanted) { ok = skip(wanted) && ok; }
  [[nodiscard]] bool at_digit() const { return !rest.empty() && rest[0] >= '0' && rest[0] <= '9'; }
  std::int64_t number(int min_digits, int max_digits) {
    std::int64_t value = 0;
    int digits = 0;
    for (; digits < max_digits && at_digit(); ++digits, rest.remove_prefix(1)) value = value * 10 + (rest[0] - '0');
    ok = ok && digits >= min_digits;
    return value;
  }
  std::int64_t sixtieths() {
    const std::int64_t value = number(2, 2);
    ok = ok && value < 60;
    return value;
  }
  std::int64_t day(bool before_christ) {
    const std::int64_t year = number(4, 7);
    expect('-');
    const auto month = static_cast<unsigned>(number(2, 2));
    expect('-');
    const auto days = days_of(before_christ ? 1 - year : year, month, static_cast<unsigned>(number(2, 2)));
    ok = ok && days && year != 0;
    return days.value_or(0);
  }
  std::int64_t time(int max_hour_digits) {
    const std::int64_t hours = number(2, max_hour_digits);
    expect(':');
    const std::int64_t minutes = sixtieths();
    const bool has_seconds = skip(':');
    const std::int64_t seconds = has_seconds ? sixtieths() : 0;
    std::int64_t micros = 0;
    if (has_seconds && skip('.')) {
      const size_t before = rest.size();
      micros = number(1, 6);
      for (size_t digits = before - rest.size(); digits < 6; ++digits) micros *= 10;
      rest.remove_prefix(std::min(rest.find_first_not_of('0'), rest.size()));
    }
    return micros_of(hours, minutes, seconds, micros);
  }
  std::int64_t offset() {
    if (skip('Z')) return 0;
    const bool behind = skip('-');
    if (!behind) expect('+');
    const std::int64_t hours = number(2, 2);
    return micros_of(hours, skip(':') ? sixtieths() : 0, 0, 0) * (behind ? -1 : 1);
  }
  bool era() {
    if (!rest.ends_with(" BC")) return false;
    rest.remove_suffix(3);
    return true;
  }
  [[nodiscard]] std::optional<std::int64_t> result(std::int64_t value) const {
    return ok && rest.empty() ? std::optional(value) : std::nullopt;
  }
};

std::optional<std::int64_t> parse_infinity(std::string_view text) {
  if (!text.ends_with('y')) return std::nullopt;
  if (text == "infinity") return kInfinity;
  if (text == "-infinity") return kMinusInfinity;
  return std::nullopt;
}

}  // namespace

std::optional<std::int64_t> days_of(std::int64_t year, unsigned month, unsigned day) {
  const chrono::year_month_day date(chrono::year(static_cast<int>(year % 400)), chrono::month(month), chrono::day(day));
  if (!date.ok()) return std::nullopt;
  return (chrono::sys_days(date) - kEpoch).count() + year / 400 * kDaysPerEra;
}

std::int64_t now() { return chrono::floor<chrono::microseconds>(chrono::system_clock::now() - kEpoch).count(); }

char* write_date(char* out, std::int64_t days) {
  if (is_infinite(days)) return write_infinity(out, days);
  bool before_christ = false;
  out = write_day(out, days, before_christ);
  return before_christ ? write(out, " BC") : out;
}

char* write_time(char* out, std::int64_t micros) {
  if (micros < 0) {
    *out++ = '-';
    micros = -micros;
  }
  const std::int64_t seconds = micros / kMicrosPerSecond;
  const std::int64_t hours = seconds / 3600;
  out = hours > 99 ? write_number(out, hours) : write_two(out, hours);
  *out++ = ':';
  out = write_two(out, seconds / 60 % 60);
  *out++ = ':';
  return write_fraction(write_two(out, seconds % 60), micros % kMicrosPerSecond);
}

char* write_timestamp(char* out, std::int64_t micros, bool with_zone) {
  if (is_infinite(micros)) return write_infinity(out, micros);
  const std::int64_t days = micros / kMicrosPerDay - (micros % kMicrosPerDay < 0 ? 1 : 0);
  bool before_christ = false;
  out = write_day(out, days, before_christ);
  *out++ = ' ';
  out = write_time(out, micros - days * kMicrosPerDay);
  if (with_zone) out = write(out, "+00:00");
  return before_christ ? write(out, " BC") : out;
}

// Spelled as PostgreSQL does, with a sign on each part, so that a value read back from there compares equal.
char* write_iso_duration(char* out, std::int64_t micros) {
  const std::string_view sign = micros < 0 ? "-" : "";
  const std::int64_t size = std::abs(micros);
  const std::int64_t minutes = size / (60 * kMicrosPerSecond);
  const std::int64_t rest = size % (60 * kMicrosPerSecond);
  out = write(out, "PT");
  if (minutes >= 60) out = write(write_number(write(out, sign), minutes / 60), "H");
  if (minutes % 60 != 0) out = write(write_number(write(out, sign), minutes % 60), "M");
  if (rest == 0 && size != 0) return out;
  return write(write_fraction(write_number(write(out, sign), rest / kMicrosPerSecond), rest % kMicrosPerSecond), "S");
}

[[gnu::flatten]] std::optional<std::int64_t> parse_date(std::string_view text) {
  if (const auto infinite = parse_infinity(text)) return infinite;
  Scanner scanner{text};
  const std::int64_t days = scanner.day(scanner.era());
  return scanner.result(days);
}

std::optional<std::int64_t> parse_time(std::string_view text) {
  Scanner scanner{text};
  const bool negative = scanner.skip('-');
  const std::int64_t micros = scanner.time(6);
  return scanner.result(negative ? -micros : micros);
}

[[gnu::flatten]] std::optional<std::int64_t> parse_timestamp(std::string_view text, bool with_zone) {
  if (const auto infinite = parse_infinity(text)) return infinite;
  Scanner scanner{text};
  const std::int64_t days = scanner.day(scanner.era());
  const std::int64_t time = scanner.skip(' ') || scanner.skip('T') ? scanner.time(2) : 0;
  const std::int64_t offset = with_zone ? scanner.offset() : 0;
  std::int64_t micros = 0;
  if (time >= kMicrosPerDay || __builtin_mul_overflow(days, kMicrosPerDay, &micros) ||
      __builtin_add_overflow(micros, time - offset, &micros)) {
    return std::nullopt;
  }
  return scanner.result(micros);
}

}  // namespace syncline::temporal
