#include "drivers/mysql/fields.h"

#include <utility>

#include <fmt/core.h>
#include <array>
#include "base/error.h"
#include "data/temporal.h"
#include "data/text_form.h"

namespace syncline::mysql {
namespace {

// MySQL stores a geometry as its SRID and then little-endian WKB. Extended WKB has the SRID after the type, if this bit
// of the type's last byte is set.
constexpr char kHasSrid = 0x20;
constexpr std::string_view kNoSrid("\0\0\0\0", 4);

std::string_view stored_geometry(std::string_view extended, Buffer& out) {
  if (extended.size() < 9 || extended[0] != 1 || (extended[4] != 0 && extended[4] != kHasSrid)) {
    throw Error(ErrorKind::Refused, "it is not a two-dimensional geometry in little-endian WKB");
  }
  const bool has_srid = extended[4] == kHasSrid;
  out.clear();
  out.append(has_srid ? extended.substr(5, 4) : kNoSrid);
  out.append(extended.substr(0, 4));
  out.append('\0');
  out.append(extended.substr(has_srid ? 9 : 5));
  return out.view();
}

std::string_view extended_geometry(std::string_view stored, Arena& arena) {
  if (stored.size() < 9 || stored.starts_with(kNoSrid)) return stored.substr(std::min<size_t>(stored.size(), 4));
  std::string out(stored.substr(4, 4));
  out += kHasSrid;
  return arena.keep(out.append(stored.substr(0, 4)).append(stored.substr(9)));
}

std::string_view packed_bits(std::string_view bits, Buffer& out) {
  out.clear();
  unsigned byte = 0;
  for (size_t i = 0; i < bits.size(); ++i) {
    byte = byte * 2 + (bits[i] - '0');
    if ((bits.size() - 1 - i) % 8 == 0) out.append(static_cast<char>(std::exchange(byte, 0)));
  }
  return out.view();
}

std::string_view unpacked_bits(std::string_view bytes, size_t count, Arena& arena) {
  char* bits = arena.allocate(count);
  for (size_t i = 0; i < count; ++i) {
    const unsigned byte = i / 8 < bytes.size() ? static_cast<unsigned char>(bytes[bytes.size() - 1 - i / 8]) : 0U;
    bits[count - 1 - i] = ((byte >> (i % 8)) & 1U) != 0 ? '1' : '0';
  }
  return {bits, count};
}

}  // namespace

std::string_view field_form(const Value& value, const Type& type, Buffer& scratch) {
  switch (type.kind) {
    case Kind::Bytes: return value.bytes();
    case Kind::Geometry: return stored_geometry(value.bytes(), scratch);
    case Kind::Bits: return packed_bits(value.bytes(), scratch);
    case Kind::TimestampTz: return text_form(value, Kind::Timestamp, scratch);  // the session is in UTC
    case Kind::Integer:
      // As a string, 0 would be the year 2000.
      if (value.is_integer() && value.integer() == 0 && type.base == "year") return "0000";
      [[fallthrough]];
    default: return text_form(value, type.kind, scratch);
  }
}

Value value_of_date(CalendarDay date, std::int64_t micros, const Type& type, Arena& arena) {
  // Year 0 is not 1 BC here: it has no leap day, and mostly means "no year".
  if (const auto days = temporal::days_of(date.year, date.month, date.day); days && date.year > 0) {
    return Value::of_integer(type.kind == Kind::Date ? *days : *days * temporal::kMicrosPerDay + micros);
  }
  std::string text = fmt::format("{:04}-{:02}-{:02}", date.year, date.month, date.day);
  if (type.kind != Kind::Date) {
    std::array<char, temporal::kMaxTextSize> clock{};
    text.append(" ").append(clock.data(), temporal::write_time(clock.data(), micros));
  }
  return Value::of_text(arena.keep(text));
}

Value value_of_field(std::string_view field, const Type& type, Arena& arena) {
  switch (type.kind) {
    case Kind::Bytes: return Value::of_blob(field);
    case Kind::Geometry: return Value::of_blob(extended_geometry(field, arena));
    case Kind::Bits: return Value::of_text(unpacked_bits(field, type.length, arena));
    case Kind::Decimal:
      while (field.size() > 1 && field[0] == '0' && field[1] != '.') field.remove_prefix(1);  // ZEROFILL
      [[fallthrough]];
    default:
      return type.lossy_text && field.starts_with('\xff') ? Value::of_blob(field.substr(1)) : Value::of_text(field);
  }
}

}  // namespace syncline::mysql
