// Conversion into a loosely typed column, by the rules of https://www.sqlite.org/datatype3.html.
#include <cmath>

#include "base/strings.h"
#include "data/conversion_steps.h"
#include "data/decimal.h"

namespace syncline {
namespace {

using Context = Conversion::Context;

// The engine would store NaN as NULL.
const char* nan_to_text(Value& value, Context& context) {
  return std::isnan(value.real()) ? cast_to_text(value, context) : nullptr;
}

const char* as_text(Value& value, Context& context) {
  return value.has_bytes() ? nullptr : cast_to_text(value, context);
}

// Whether a numeric column would read this text as a number.
bool looks_numeric(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+') || text.starts_with('-')) text.remove_prefix(1);
  if (text.empty() || (text[0] != '.' && (text[0] < '0' || text[0] > '9'))) return false;
  double number = 0;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end();
}

const char* text_to_number(Value& value, Context& context) {
  if (!value.is_text() || !looks_numeric(value.bytes())) return nullptr;
  const std::string_view text = value.bytes();
  const auto decimal = Decimal::parse(text);
  const bool is_number = context.from.kind == Kind::Decimal && !context.from.loose;
  if (!decimal || (!is_number && (text.ends_with('0') && !decimal->fraction.empty())) || text == "-0") {
    return "the column would turn this text into a number";
  }
  const auto whole = parse_number<std::int64_t>(text.substr(0, text.find('.')));
  const auto real = exact_double(text);
  if (whole && decimal->significant_fraction().empty()) {
    value = Value::of_integer(*whole);
  } else if (real && !decimal->significant_fraction().empty()) {
    value = Value::of_real(*real);
  } else {
    return "the column would round it";
  }
  return nullptr;
}

constexpr double kTwoTo63 = 9223372036854775808.0;

const char* as_numeric(Value& value, Context& context) {
  if (value.is_real() && std::abs(value.real()) < kTwoTo63 && std::trunc(value.real()) == value.real()) {
    value = Value::of_integer(static_cast<std::int64_t>(value.real()));
  }
  return text_to_number(value, context);
}

const char* as_real(Value& value, Context& context) {
  if (const char* cause = text_to_number(value, context)) return cause;
  if (value.is_integer()) {
    const auto real = static_cast<double>(value.integer());
    if (real >= kTwoTo63 || static_cast<std::int64_t>(real) != value.integer()) return "the column would round it";
    value = Value::of_real(real);
  } else if (value.is_real() && value.real() == 0) {
    value = Value::of_real(0);  // whole reals are stored as integers, which have no -0
  }
  return nullptr;
}

}  // namespace

Conversion::Step storage_class_step(const Type& from) {
  if (from.loose) return nullptr;
  if (from.kind == Kind::Float) return from.finite ? nullptr : nan_to_text;
  return from.is_dated() || from.kind == Kind::Time || from.kind == Kind::Duration ? cast_to_text : nullptr;
}

Conversion::Step affinity_step(const Type& from, const Type& to) {
  if (from.affinity == to.affinity) return nullptr;
  const bool typed = !from.loose;
  switch (to.affinity) {
    case Affinity::Text: return typed && from.kind == Kind::Text ? nullptr : as_text;
    case Affinity::Numeric:
      return typed && (from.is_dated() || (from.kind == Kind::Integer && !from.unsigned_64)) ? nullptr : as_numeric;
    case Affinity::Real: return as_real;
    default: return nullptr;
  }
}

}  // namespace syncline
