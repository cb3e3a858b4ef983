#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace syncline {

// GCC takes Kind::Json for a shadow of the alias in base/json.h.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
// Logical types, each with the one form that its Values take.
enum class Kind : std::uint8_t {
  Boolean,      // integer 0 or 1
  Integer,      // integer; above 2^63-1, text of digits
  Float,        // real
  Decimal,      // text: -12.50, NaN, Infinity, -Infinity
  Text,         // text, UTF-8
  Bytes,        // blob
  Date,         // integer days, see temporal.h; a date that is not in the calendar is text
  Time,         // integer microseconds since midnight
  Duration,     // integer microseconds of either sign
  Timestamp,    // integer microseconds, see temporal.h; text as for Date
  TimestampTz,  // the same, in UTC
  Interval,     // text, ISO 8601
  Uuid,         // text, lower case with hyphens
  Json,         // text
  Bits,         // text of 0 and 1
  Geometry,     // blob, little-endian extended WKB
  Array,        // text, the engine's literal; a Source also reads it as Json when asked
  Other,        // text, the engine's lossless form
  Any,          // no declared type
};
#pragma GCC diagnostic pop

// How a column of a loosely typed engine changes what is stored in it.
enum class Affinity : std::uint8_t { NotLoose, Keep, Text, Numeric, Real };

// What a column of fixed length does with a shorter value.
enum class Padding : std::uint8_t { None, Padded, Trimmed };

// A type that its engine's user made, which a target of that engine must have before a column can use it.
struct TypeDefinition {
  std::string schema;  // empty for the default schema
  std::string name;
  std::string extension;  // what provides it, if `statement` is empty
  std::string statement;
  std::vector<std::string> labels;  // of an enumeration
};

struct Type {
  static constexpr int kUnlimited = -1;

  Kind kind = Kind::Text;

  // What the column can hold.
  std::int64_t min = std::numeric_limits<std::int64_t>::min();  // Integer
  std::int64_t max = std::numeric_limits<std::int64_t>::max();
  bool unsigned_64 = false;          // Integer: reaches 2^64-1
  bool single = false;               // Float: 32 bits
  int precision = kUnlimited;        // Decimal, Float: digits in all; times: digits of the fraction
  int scale = 0;                     // Decimal, Float: digits after the point, if `precision` is limited
  std::int64_t length = kUnlimited;  // characters, bytes or bits
  Padding padding = Padding::None;
  std::vector<std::string> labels;  // of an enumeration or a set
  bool label_set = false;           // a value is several labels, joined by commas
  std::string charset;              // empty if it holds all of Unicode
  bool lossy_text =
      false;  // some of its bytes do not survive a trip through Unicode; a value with such comes as a blob
  bool refuses_nul = false;
  bool needs_utf8 = false;      // and nothing after the conversion would check
  bool finite = false;          // no NaN or infinity; years 1 to 9999
  bool unsigned_zero = false;   // stores -0.0 as 0
  bool binary_numbers = false;  // Json: keeps numbers as 64-bit integers or doubles
  bool odd_dates = false;       // holds dates that are not in the calendar, such as 0000-00-00
  Affinity affinity = Affinity::NotLoose;
  bool loose = false;  // `kind` is only declared: a value may be any integer, real, text or blob

  // How its engine spells it.
  std::string engine;
  std::string native;
  std::string base;  // the built-in type behind `native`, without modifiers
  std::string collation;
  std::vector<TypeDefinition> definitions;  // in the order of creation

  static Type of(Kind kind) { return {.kind = kind}; }
  static Type integer(int bits, bool is_unsigned = false) {
    Type type = of(Kind::Integer);
    type.unsigned_64 = is_unsigned && bits == 64;
    if (bits < 64) type.max = (std::int64_t{1} << (is_unsigned ? bits : bits - 1)) - 1;
    type.min = is_unsigned ? 0 : -type.max - 1;
    return type;
  }

  [[nodiscard]] bool fits_signed(int bits) const {
    const Type other = integer(bits);
    return !unsigned_64 && min >= other.min && max <= other.max;
  }
  // The same column, read and written as the bytes that it stores.
  [[nodiscard]] Type as_bytes() const {
    Type type = *this;
    type.kind = Kind::Bytes;
    return type;
  }
  [[nodiscard]] bool is_dated() const {
    return kind == Kind::Date || kind == Kind::Timestamp || kind == Kind::TimestampTz;
  }
};

}  // namespace syncline
