#include "data/text_form.h"

#include <charconv>
#include <cmath>

#include "base/strings.h"
#include "data/temporal.h"

namespace syncline {
namespace {

char* write_integer(char* out, std::int64_t number, Kind kind) {
  switch (kind) {
    case Kind::Date: return temporal::write_date(out, number);
    case Kind::Time:
    case Kind::Duration: return temporal::write_time(out, number);
    case Kind::Timestamp: return temporal::write_timestamp(out, number, false);
    case Kind::TimestampTz: return temporal::write_timestamp(out, number, true);
    default: return std::to_chars(out, out + temporal::kMaxTextSize, number).ptr;
  }
}

}  // namespace

std::string_view text_form(const Value& value, Kind kind, Buffer& scratch) {
  if (value.is_text()) return value.bytes();
  scratch.clear();
  char* out = scratch.room(temporal::kMaxTextSize);
  if (value.is_integer()) {
    if (kind == Kind::Boolean) return value.integer() != 0 ? "true" : "false";
    scratch.end_at(write_integer(out, value.integer(), kind));
  } else if (value.is_real()) {
    if (std::isnan(value.real())) return "NaN";
    if (std::isinf(value.real())) return value.real() > 0 ? "Infinity" : "-Infinity";
    scratch.end_at(std::to_chars(out, out + temporal::kMaxTextSize, value.real()).ptr);
  } else {
    std::string hex = kind == Kind::Geometry ? "" : "\\x";
    append_hex(hex, value.bytes());
    scratch.append(hex);
  }
  return scratch.view();
}

}  // namespace syncline
