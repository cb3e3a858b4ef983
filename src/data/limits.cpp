// Checks of a value against its column. Engines round, pad and cut without a word, so none of this is left to them.
#include <algorithm>
#include <cmath>
#include <utility>

#include "base/strings.h"
#include "data/conversion_steps.h"
#include "data/decimal.h"
#include "data/temporal.h"

namespace syncline {
namespace {

using Context = Conversion::Context;

constexpr auto kOutOfRange = "it is out of range";
constexpr auto kNotFinite = "the column holds no NaN or infinity";
constexpr auto kTooLong = "it is too long";

const char* limit_integer(Value& value, Context& context) {
  const Type& to = context.to;
  const bool fits = value.is_integer() ? value.integer() >= to.min && value.integer() <= to.max : to.unsigned_64;
  return fits ? nullptr : kOutOfRange;
}

const char* check_digits(const Decimal& decimal, const Type& to) {
  if (std::ssize(decimal.significant_fraction()) > std::max(to.scale, 0)) return "it has too many decimal places";
  if (decimal.whole.empty()) return nullptr;
  if (std::ssize(decimal.whole) > to.precision - to.scale) return kOutOfRange;
  const auto zeros = std::ssize(decimal.whole) - 1 - static_cast<std::ptrdiff_t>(decimal.whole.find_last_not_of('0'));
  return zeros < -to.scale ? "it would be rounded" : nullptr;
}

const char* limit_float(Value& value, Context& context) {
  const Type& to = context.to;
  const double number = value.real();
  if (!std::isfinite(number)) return to.finite ? kNotFinite : nullptr;
  if (to.single && static_cast<double>(static_cast<float>(number)) != number) return "it needs double precision";
  if (to.unsigned_zero && number == 0) value = Value::of_real(0);
  if (to.precision == Type::kUnlimited) return nullptr;
  const std::string text = plain_decimal(number);
  return check_digits(Decimal::parse(text).value_or(Decimal{}), to);
}

const char* limit_decimal(Value& value, Context& context) {
  const Type& to = context.to;
  const auto decimal = Decimal::parse(value.bytes());
  if (!decimal) return to.finite ? kNotFinite : nullptr;
  if (to.precision == Type::kUnlimited) return nullptr;
  if (const char* cause = check_digits(*decimal, to)) return cause;
  const size_t scale = std::max(to.scale, 0);
  if (decimal->fraction.size() == scale) return nullptr;
  const std::string_view whole = value.bytes().substr(0, value.bytes().find('.'));
  const std::string_view fraction = decimal->significant_fraction();
  const size_t size = whole.size() + (scale > 0 ? scale + 1 : 0);
  char* text = context.arena->allocate(size);
  char* end = std::ranges::copy(whole, text).out;
  if (scale > 0) {
    *end++ = '.';
    std::fill(std::ranges::copy(fraction, end).out, text + size, '0');
  }
  value = Value::of_text({text, size});
  return nullptr;
}

// An engine reads an unknown label as a position or ignores its case, and it reorders the members of a set.
const char* check_labels(std::string_view text, const Type& to) {
  auto next = to.labels.begin();
  for (const std::string_view label : to.label_set ? split(text, ',') : std::vector{text}) {
    next = std::find(next, to.labels.end(), label);
    if (next++ == to.labels.end()) return "it is not among the column's labels";
  }
  return nullptr;
}

const char* limit_text(Value& value, Context& context) {
  const Type& to = context.to;
  std::string_view text = value.bytes();
  if (to.refuses_nul && text.find('\0') != std::string_view::npos) return "the column cannot hold a NUL character";
  if (to.needs_utf8 && context.from.loose && !is_utf8(text)) return "it is not UTF-8";
  if (!to.labels.empty()) return check_labels(text, to);
  if (to.padding == Padding::Trimmed && text.ends_with(' ')) {
    if (context.from.padding != Padding::Padded) return "the column would drop its trailing spaces";
    text = text.substr(0, text.find_last_not_of(' ') + 1);
    value = Value::of_text(text);
  }
  if (to.length == Type::kUnlimited || (std::ssize(text) <= to.length && to.padding != Padding::Padded)) return nullptr;
  const auto spare = to.length - static_cast<std::int64_t>(character_count(text));
  if (spare < 0) return kTooLong;
  if (to.padding == Padding::Padded && spare > 0) value = context.keep_text(std::string(text).append(spare, ' '));
  return nullptr;
}

const char* limit_size(Value& value, Context& context) {
  const auto size = static_cast<std::int64_t>(value.size());
  if (size > context.to.length) return kTooLong;
  return context.to.padding == Padding::Padded && size < context.to.length ? "the column would pad it" : nullptr;
}

const char* limit_time(Value& value, Context& context) {
  if (!value.is_integer()) return nullptr;
  const Type& to = context.to;
  const std::int64_t moment = value.integer();
  if (to.finite && to.is_dated()) {
    constexpr std::int64_t kYear1 = -730'119;
    constexpr std::int64_t kYear10000 = 2'921'940;
    const std::int64_t per_day = to.kind == Kind::Date ? 1 : temporal::kMicrosPerDay;
    if (moment < kYear1 * per_day || moment >= kYear10000 * per_day) return "the column holds only years 1 to 9999";
  }
  if (to.kind == Kind::Time && (moment < 0 || moment > temporal::kMicrosPerDay)) return "it is not a time of day";
  if (to.kind == Kind::Date || moment == temporal::kInfinity || moment == temporal::kMinusInfinity) return nullptr;
  std::int64_t unit = 1;
  for (int digits = to.precision; digits >= 0 && digits < 6; ++digits) unit *= 10;
  return moment % unit == 0 ? nullptr : "its fraction of a second has too many digits";
}

// A type with a modifier, such as interval(0), interval day or numeric(5,2)[], rounds without a word.
const char* limit_rounding(Value& value, Context& context) {
  const std::string& type = context.to.native;
  const std::string_view text = value.bytes();
  const size_t point = text.find('.');
  const size_t digits = point == std::string_view::npos ? 0 : text.find('S', point) - point - 1;
  const bool fits = type.starts_with("interval(") && type.ends_with(')') && std::cmp_less_equal(digits, type[9] - '0');
  return fits ? nullptr : "the column's type may round it";
}

bool may_round(const Type& from, const Type& to) {
  const auto has = [&](std::string_view part) { return to.native.find(part) != std::string::npos; };
  return to.native != from.native && (to.native.starts_with("interval ") || (has("(") && !has("char") && !has("bit")));
}

const char* limit_json_numbers(Value& value, Context& /*context*/) {
  for (const std::string_view number : json_numbers(value.bytes())) {
    if (parse_number<std::int64_t>(number) || parse_number<std::uint64_t>(number)) continue;
    const std::string_view digits = number.substr(0, number.find_first_of("eE"));
    // With an exponent, 17 digits say no more than that it is a double.
    if (digits.size() < number.size() ? digits.size() > 19 : !exact_double(digits))
      return "the column would round one of its numbers";
  }
  return nullptr;
}

}  // namespace

Conversion::Step limit_step(const Type& from, const Type& to) {
  const bool same_kind = from.kind == to.kind && !from.loose;
  switch (to.kind) {
    case Kind::Integer:
      return same_kind && !from.unsigned_64 && from.min >= to.min && from.max <= to.max ? nullptr : limit_integer;
    case Kind::Float: return limit_float;
    case Kind::Decimal:
      return same_kind && from.precision == to.precision && from.scale == to.scale && (from.finite || !to.finite)
                 ? nullptr
                 : limit_decimal;
    case Kind::Bytes:
    case Kind::Bits: return to.length == Type::kUnlimited ? nullptr : limit_size;
    case Kind::Date:
    case Kind::Time:
    case Kind::Duration:
    case Kind::Timestamp:
    case Kind::TimestampTz: return limit_time;
    case Kind::Boolean:
    case Kind::Uuid:
    case Kind::Geometry: return nullptr;
    case Kind::Json: return to.binary_numbers ? limit_json_numbers : limit_text;
    case Kind::Interval:
    case Kind::Array: return may_round(from, to) ? limit_rounding : limit_text;
    default: return limit_text;
  }
}

}  // namespace syncline
