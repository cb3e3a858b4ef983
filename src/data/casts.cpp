// Changes of kind. Most go through the text form, so there is one cast into each kind and none for each pair.
#include <cmath>
#include <limits>

#include "base/strings.h"
#include "data/conversion_steps.h"
#include "data/decimal.h"
#include "data/temporal.h"
#include "data/text_form.h"

namespace syncline {
namespace {

using Context = Conversion::Context;

std::string_view text_of(const Value& value, Context& context) {
  return value.is_text() ? value.bytes() : text_form(value, context.from, context.scratch);
}

// Whether an integer cell is a number, and not a day or a time.
bool counts(const Type& type) { return type.loose || type.kind == Kind::Integer || type.kind == Kind::Boolean; }

const char* set_integer(Value& value, std::optional<std::int64_t> number, const char* cause) {
  if (!number) return cause;
  value = Value::of_integer(*number);
  return nullptr;
}

const char* drop_zero_date(Value& value, Context& /*context*/) {
  if (!value.is_text()) return nullptr;
  if (value.bytes().find_first_not_of("0-:. ") != std::string_view::npos) return "the calendar has no such date";
  value = {};
  return nullptr;
}

const char* to_boolean(Value& value, Context& context) {
  if (value.is_integer() && counts(context.from) && (value.integer() == 0 || value.integer() == 1)) return nullptr;
  const std::string_view text = text_of(value, context);
  const bool yes = text == "1" || (text == "true" && !context.from.loose);
  if (!yes && text != "0" && (text != "false" || context.from.loose)) return "it is neither 0 nor 1";
  value = Value::of_integer(yes ? 1 : 0);
  return nullptr;
}

const char* to_decimal(Value& value, Context& context) {
  if (value.is_real() && std::isfinite(value.real())) {
    value = context.keep_text(plain_decimal(value.real()));
    return nullptr;
  }
  if (value.is_integer() && counts(context.from)) {
    value = context.keep_text(text_form(value, Kind::Integer, context.scratch));
    return nullptr;
  }
  cast_to_text(value, context);
  return Decimal::parse(value.bytes()) || Decimal::is_special(value.bytes()) ? nullptr : "it is not a plain number";
}

const char* to_integer(Value& value, Context& context) {
  if (value.is_integer() && counts(context.from)) return nullptr;
  if (const char* cause = to_decimal(value, context)) return cause;
  const auto decimal = Decimal::parse(value.bytes());
  if (!decimal || !decimal->significant_fraction().empty()) return "it is not a whole number";
  const std::string_view digits = value.bytes().substr(0, value.bytes().find('.'));
  const auto number = parse_number<std::int64_t>(digits);
  if (!number && parse_number<std::uint64_t>(digits)) {
    value = Value::of_text(digits);
    return nullptr;
  }
  return set_integer(value, number, "it is out of range");
}

const char* to_float(Value& value, Context& context) {
  if (value.is_real()) return nullptr;
  if (const char* cause = to_decimal(value, context)) return cause;
  const auto number = Decimal::is_special(value.bytes()) ? parse_number<double>(value.bytes())  //
                                                         : exact_double(value.bytes());
  if (!number) return "a floating-point number cannot hold all its digits";
  value = Value::of_real(*number);
  return nullptr;
}

const char* to_bytes(Value& value, Context& context) {
  if (!value.has_bytes()) cast_to_text(value, context);
  value = Value::of_blob(value.bytes());
  return nullptr;
}

const char* to_date(Value& value, Context& context) {
  const std::string_view text = text_of(value, context);
  const bool midnight = !context.from.loose && text.ends_with(" 00:00:00");
  return set_integer(value, temporal::parse_date(text.substr(0, text.size() - (midnight ? 9 : 0))), "it is not a date");
}

const char* to_time(Value& value, Context& context) {
  return set_integer(value, temporal::parse_time(text_of(value, context)), "it is not a time");
}

const char* to_timestamp(Value& value, Context& context) {
  const bool with_zone = context.to.kind == Kind::TimestampTz && context.from.kind != Kind::Date;
  return set_integer(value, temporal::parse_timestamp(text_of(value, context), with_zone),
                     with_zone ? "it is not a timestamp with an offset" : "it is not a timestamp without an offset");
}

const char* duration_to_interval(Value& value, Context& context) {
  std::int64_t unit = 1;
  for (int digits = context.to.precision; digits >= 0 && digits < 6; ++digits) unit *= 10;
  if (value.integer() % unit != 0) return "its fraction of a second has too many digits";
  char* text = context.scratch.room(temporal::kMaxTextSize);
  value = context.keep_text({text, temporal::write_iso_duration(text, value.integer())});
  return nullptr;
}

const char* to_uuid(Value& value, Context& context) {
  cast_to_text(value, context);
  const std::string_view text = value.bytes();
  bool valid = text.size() == 36;
  for (size_t i = 0; valid && i < text.size(); ++i) {
    const char c = text[i];
    valid = i == 8 || i == 13 || i == 18 || i == 23 ? c == '-' : (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
  }
  return valid ? nullptr : "it is not a UUID in lower case with hyphens";
}

const char* to_bits(Value& value, Context& context) {
  if (context.from.kind != Kind::Boolean) {
    cast_to_text(value, context);
  } else {
    value = context.keep_text(text_form(value, Kind::Integer, context.scratch));
  }
  return value.bytes().find_first_not_of("01") == std::string_view::npos ? nullptr : "it is not a string of bits";
}

// Pairs of kinds whose values have one form.
bool same_form(Kind from, Kind to) {
  const auto both = [&](Kind a, Kind b) { return (from == a || from == b) && (to == a || to == b); };
  return from == to || both(Kind::Timestamp, Kind::TimestampTz) || both(Kind::Time, Kind::Duration) ||
         both(Kind::Bytes, Kind::Geometry) || (from == Kind::Boolean && to == Kind::Integer);
}

}  // namespace

const char* cast_to_text(Value& value, Context& context) {
  if (!value.is_text()) value = context.keep_text(text_of(value, context));
  return nullptr;
}

Conversion::Step odd_date_step(const Type& from, const Type& to) {
  return from.odd_dates && to.is_dated() && !to.odd_dates ? drop_zero_date : nullptr;
}

Conversion::Step cast_step(const Type& from, const Type& to) {
  if (!from.loose && same_form(from.kind, to.kind)) return nullptr;
  switch (to.kind) {
    case Kind::Boolean: return to_boolean;
    case Kind::Integer: return to_integer;
    case Kind::Float: return to_float;
    case Kind::Decimal: return to_decimal;
    case Kind::Bytes:
    case Kind::Geometry: return to_bytes;
    case Kind::Date: return to_date;
    case Kind::Time:
    case Kind::Duration: return to_time;
    case Kind::Timestamp:
    case Kind::TimestampTz: return to_timestamp;
    case Kind::Uuid: return to_uuid;
    case Kind::Bits: return to_bits;
    case Kind::Interval:
      return !from.loose && same_form(from.kind, Kind::Duration) ? duration_to_interval : cast_to_text;
    default: return cast_to_text;
  }
}

}  // namespace syncline
