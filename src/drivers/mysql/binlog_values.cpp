#include "drivers/mysql/binlog_values.h"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "base/strings.h"
#include "data/temporal.h"
#include "drivers/mysql/binary_json.h"
#include "drivers/mysql/fields.h"

namespace syncline::mysql {
namespace {

enum Code : std::uint8_t {
  Tiny = 1,
  Short = 2,
  Long = 3,
  Float = 4,
  Double = 5,
  OldTimestamp = 7,
  LongLong = 8,
  Int24 = 9,
  Date = 10,
  OldTime = 11,
  OldDatetime = 12,
  Year = 13,
  NewDate = 14,
  Varchar = 15,
  Bit = 16,
  Timestamp = 17,
  Datetime = 18,
  Time = 19,
  CompressedBlob = 140,
  CompressedVarchar = 141,
  Vector = 242,
  Json = 245,
  Decimal = 246,
  Enum = 247,
  Set = 248,
  Blob = 252,
  VarString = 253,
  String = 254,
  Geometry = 255
};

constexpr std::array<size_t, 10> kDigitBytes = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
constexpr std::int64_t kUnixSeconds = 946'684'800;

size_t decimal_bytes(unsigned digits) { return digits / 9 * 4 + kDigitBytes.at(digits % 9); }

Value decode_integer(std::string_view bytes, const Type& type, Arena& arena) {
  const std::uint64_t number = ByteReader(bytes).little(bytes.size());
  const unsigned spare_bits = 64 - 8 * bytes.size();
  if (type.min < 0) return Value::of_integer(static_cast<std::int64_t>(number << spare_bits) >> spare_bits);
  return number > INT64_MAX ? Value::of_text(arena.keep(std::to_string(number)))
                            : Value::of_integer(static_cast<std::int64_t>(number));
}

// Groups of nine digits, big-endian. The first bit is flipped, and for a negative number so are all.
Value decode_decimal(std::string_view bytes, unsigned digits, unsigned scale, Arena& arena) {
  std::array<char, 40> plain{};
  const bool is_negative = (bytes[0] & 0x80) == 0;
  std::ranges::transform(bytes, plain.begin(), [&](char c) { return static_cast<char>(is_negative ? ~c : c); });
  plain[0] = static_cast<char>(plain[0] ^ 0x80);
  ByteReader reader({plain.data(), bytes.size()});
  char* const text = arena.allocate(digits + 3);
  char* at = text + 2;
  const auto group = [&](unsigned count) {
    std::uint64_t number = reader.big(kDigitBytes.at(count));
    for (unsigned i = count; i-- > 0; number /= 10) at[i] = static_cast<char>('0' + number % 10);
    at += count;
  };
  text[1] = '0';
  group((digits - scale) % 9);
  for (unsigned i = 0; i < (digits - scale) / 9; ++i) group(9);
  char* first = std::find_if(text + 1, at - 1, [](char c) { return c != '0'; });
  if (scale > 0) *at++ = '.';
  for (unsigned i = 0; i < scale / 9; ++i) group(9);
  group(scale % 9);
  if (is_negative) *--first = '-';
  return Value::of_text({first, at});
}

std::int64_t micros_in(ByteReader& reader) {
  constexpr std::array<std::int64_t, 4> kUnits = {0, 10'000, 100, 1};
  const size_t size = reader.rest().size();
  return static_cast<std::int64_t>(reader.big(size)) * kUnits.at(size);
}

Value decode_timestamp(std::uint64_t seconds, std::int64_t micros, const Type& type, Arena& arena) {
  if (seconds == 0 && micros == 0) return value_of_date({}, 0, type, arena);
  return Value::of_integer((static_cast<std::int64_t>(seconds) - kUnixSeconds) * temporal::kMicrosPerSecond + micros);
}

std::int64_t packed_clock(std::uint64_t bits) {
  return temporal::micros_of(static_cast<std::int64_t>(bits >> 12U), static_cast<std::int64_t>(bits >> 6U & 63U),
                             static_cast<std::int64_t>(bits & 63U), 0);
}

std::int64_t decimal_clock(std::int64_t digits) {
  return temporal::micros_of(digits / 10'000, digits / 100 % 100, digits % 100, 0);
}

// With its fraction it is one signed number, after an offset.
Value decode_time(std::string_view bytes) {
  const size_t fraction_bytes = bytes.size() - 3;
  const auto number =
      static_cast<std::int64_t>(ByteReader(bytes).big(bytes.size()) - (std::uint64_t{1} << (8 * bytes.size() - 1)));
  const auto size = static_cast<std::uint64_t>(std::abs(number));
  const std::int64_t unit = std::array<std::int64_t, 4>{0, 10'000, 100, 1}.at(fraction_bytes);
  const std::int64_t micros = packed_clock(size >> (8 * fraction_bytes) & 0x3FFFFFU) +
                              static_cast<std::int64_t>(size & ((std::uint64_t{1} << (8 * fraction_bytes)) - 1)) * unit;
  return Value::of_integer(number < 0 ? -micros : micros);
}

Value decode_temporal(Code code, std::string_view bytes, const Type& type, Arena& arena) {
  ByteReader reader(bytes);
  const auto date = [&](std::uint64_t year, std::uint64_t month, std::uint64_t day, std::int64_t micros) {
    return value_of_date({static_cast<unsigned>(year), static_cast<unsigned>(month), static_cast<unsigned>(day)},
                         micros, type, arena);
  };
  if (code == Time) return decode_time(bytes);
  if (code == Timestamp) {
    const std::uint64_t seconds = reader.big(4);
    return decode_timestamp(seconds, micros_in(reader), type, arena);
  }
  if (code == Datetime) {
    const std::uint64_t bits = reader.big(5);
    const std::uint64_t months = bits >> 22U & 0x1FFFFU;
    return date(months / 13, months % 13, bits >> 17U & 31U, packed_clock(bits & 0x1FFFFU) + micros_in(reader));
  }
  const std::uint64_t number = reader.little(bytes.size());
  if (code == OldTimestamp) return decode_timestamp(number, 0, type, arena);
  if (code == OldTime) return Value::of_integer(decimal_clock(static_cast<std::int64_t>(number << 40U) >> 40U));
  if (code != OldDatetime) return date(number >> 9U, number >> 5U & 15U, number & 31U, 0);
  const std::uint64_t day = number / 1'000'000;
  return date(day / 10'000 % 10'000, day / 100 % 100, day % 100,
              decimal_clock(static_cast<std::int64_t>(number % 1'000'000)));
}

// MySQL's latin1 is cp1252, with its five gaps filled by the controls of those numbers.
std::string_view from_latin1(std::string_view bytes, Arena& arena) {
  constexpr std::u16string_view kFrom80 =
      u"\u20AC\u0081\u201A\u0192\u201E\u2026\u2020\u2021\u02C6\u2030\u0160\u2039\u0152\u008D\u017D\u008F"
      u"\u0090\u2018\u2019\u201C\u201D\u2022\u2013\u2014\u02DC\u2122\u0161\u203A\u0153\u009D\u017E\u0178";
  char* const text = arena.allocate(3 * bytes.size());
  char* at = text;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    const unsigned point = byte >= 0x80 && byte < 0xA0 ? kFrom80[byte - 0x80] : byte;
    if (point >= 0x800) *at++ = static_cast<char>(0xE0U | point >> 12U);
    if (point >= 0x80) *at++ = static_cast<char>(point >= 0x800 ? 0x80U | (point >> 6U & 63U) : 0xC0U | point >> 6U);
    *at++ = static_cast<char>(point >= 0x80 ? 0x80U | (point & 63U) : point);
  }
  return {text, at};
}

bool is_wide(const std::string& charset) {
  return charset == "ucs2" || charset.starts_with("utf16") || charset == "utf32";
}

std::optional<Value> decode_text(std::string_view bytes, const Type& type, Arena& arena) {
  if (type.charset.empty() || type.charset.starts_with("utf8")) return Value::of_text(bytes);
  if (std::ranges::all_of(bytes, [](char c) { return (c & 0x80) == 0; }) && !is_wide(type.charset) &&
      type.charset != "swe7")
    return Value::of_text(bytes);
  return type.charset == "latin1" ? std::optional(Value::of_text(from_latin1(bytes, arena))) : std::nullopt;
}

std::optional<Value> decode_labels(std::string_view bytes, const Type& type, Arena& arena) {
  std::uint64_t number = ByteReader(bytes).little(bytes.size());
  if (type.labels.empty() || type.charset == "binary") return std::nullopt;
  if (!type.label_set) {
    return number > type.labels.size()
               ? std::nullopt
               : std::optional(Value::of_text(number == 0 ? std::string_view() : type.labels[number - 1]));
  }
  std::string text;
  for (const std::string& label : type.labels) {
    if ((number & 1U) != 0) text.append(text.empty() ? "" : ",").append(label);
    number >>= 1U;
  }
  const bool has_blank = std::ranges::count(type.labels, "") > 0;
  return number != 0 || has_blank ? std::nullopt : std::optional(Value::of_text(arena.keep(text)));
}

// The log leaves out the padding.
std::string_view padded(std::string_view bytes, size_t size, Arena& arena) {
  if (bytes.size() >= size) return bytes;
  char* whole = arena.allocate(size);
  std::fill(std::ranges::copy(bytes, whole).out, whole + size, '\0');
  return {whole, size};
}

Value decode_uuid(std::string_view bytes, Arena& arena) {
  std::string text;
  append_hex(text, padded(bytes, 16, arena));
  for (const size_t place : {8, 13, 18, 23}) text.insert(place, 1, '-');
  return Value::of_text(arena.keep(text));
}

}  // namespace

std::uint64_t packed_integer(ByteReader& reader) {
  const std::uint8_t first = reader.byte();
  return first < 252 ? first : reader.little(std::array<size_t, 4>{2, 3, 8, 8}.at(first - 252));
}

bool is_decoded(const Type& type) {
  return type.kind != Kind::Other && !is_wide(type.charset) && type.charset != "swe7";
}

LoggedColumn LoggedColumn::read(std::uint8_t code, ByteReader& metadata) {
  LoggedColumn column{code};
  switch (code) {
    case Tiny:
    case Short:
    case Long:
    case LongLong:
    case Int24:
    case Date:
    case NewDate:
    case Year:
    case OldTimestamp:
    case OldTime:
    case OldDatetime: break;
    case Float:
    case Double:
    case Timestamp:
    case Datetime:
    case Time:
    case Blob:
    case CompressedBlob:
    case Json:
    case Geometry:
    case Vector: column.size = metadata.byte(); break;
    case Varchar:
    case VarString:
    case CompressedVarchar: column.size = metadata.little(2); break;
    case Bit:
      column.size = metadata.byte();
      column.size += 8 * metadata.byte();
      break;
    case Decimal:
      column.size = metadata.byte();
      column.scale = metadata.byte();
      if (column.size == 0 || column.size > 65 || column.scale > column.size)
        throw Garbled("a decimal has too many digits");
      break;
    case String: {  // two bits of a long length are hidden in the true type
      const unsigned first = metadata.byte();
      column.code = first | 0x30U;
      column.size = metadata.byte() | ((first & 0x30U) ^ 0x30U) << 4U;
      if (column.code != String && ((column.code != Enum && column.code != Set) || column.size > 8))
        throw Garbled("a column has an unknown type");
      break;
    }
    default: throw Garbled("a column has an unknown type");
  }
  if ((code == Timestamp || code == Datetime || code == Time) && column.size > 6)
    throw Garbled("a time has too many digits");
  return column;
}

bool LoggedColumn::fits(const Type& type) const {
  const auto has_digits = [&] { return static_cast<int>(size) == type.precision; };
  switch (code) {
    case Tiny: return type.base == "tinyint";
    case Short: return type.base == "smallint";
    case Int24: return type.base == "mediumint";
    case Long: return type.base == "int";
    case LongLong: return type.base == "bigint";
    case Year: return type.base == "year";
    case Float:
    case Double: return type.kind == Kind::Float && type.single == (code == Float);
    case Decimal: return type.kind == Kind::Decimal && has_digits() && static_cast<int>(scale) == type.scale;
    case Date:
    case NewDate: return type.kind == Kind::Date;
    // MariaDB's old types with a fraction have the same codes, and other sizes.
    case Timestamp:
    case OldTimestamp: return type.kind == Kind::TimestampTz && has_digits();
    case Datetime:
    case OldDatetime: return type.kind == Kind::Timestamp && has_digits();
    case Time:
    case OldTime: return type.kind == Kind::Duration && has_digits();
    case Bit: return type.kind == Kind::Bits && size == type.length;
    case Geometry: return type.kind == Kind::Geometry;
    case Json: return type.kind == Kind::Json;
    case Enum:
    case Set: return type.kind == Kind::Text;
    default:
      return type.labels.empty() && (type.kind == Kind::Text || type.kind == Kind::Bytes || type.kind == Kind::Json ||
                                     type.kind == Kind::Uuid || type.kind == Kind::Other);
  }
}

std::string_view LoggedColumn::take(ByteReader& row) const {
  switch (code) {
    case Tiny:
    case Year: return row.take(1);
    case Short: return row.take(2);
    case Int24:
    case Date:
    case NewDate:
    case OldTime: return row.take(3);
    case Long:
    case Float:
    case OldTimestamp: return row.take(4);
    case LongLong:
    case Double:
    case OldDatetime: return row.take(8);
    case Time: return row.take(3 + (size + 1) / 2);
    case Timestamp: return row.take(4 + (size + 1) / 2);
    case Datetime: return row.take(5 + (size + 1) / 2);
    case Bit: return row.take((size + 7) / 8);
    case Decimal: return row.take(decimal_bytes(size - scale) + decimal_bytes(scale));
    case Enum:
    case Set: return row.take(size);
    case Varchar:
    case VarString:
    case CompressedVarchar:
    case String: return row.take(row.little(size > 255 ? 2 : 1));
    default: return row.take(row.little(std::min(size, 4U)));
  }
}

std::optional<Value> LoggedColumn::decode(std::string_view bytes, const Type& type, Arena& arena) const {
  switch (code) {
    case Tiny:
    case Short:
    case Int24:
    case Long:
    case LongLong: return decode_integer(bytes, type, arena);
    case Year: return Value::of_integer(bytes[0] == 0 ? 0 : 1900 + static_cast<std::uint8_t>(bytes[0]));
    case Float: return Value::of_real(std::bit_cast<float>(static_cast<std::uint32_t>(ByteReader(bytes).little(4))));
    case Double: return Value::of_real(std::bit_cast<double>(ByteReader(bytes).little(8)));
    case Decimal: return decode_decimal(bytes, size, scale, arena);
    case Date:
    case NewDate:
    case Time:
    case Timestamp:
    case Datetime:
    case OldTime:
    case OldTimestamp:
    case OldDatetime: return decode_temporal(static_cast<Code>(code), bytes, type, arena);
    case Bit:
    case Geometry: return value_of_field(bytes, type, arena);
    case Enum:
    case Set: return decode_labels(bytes, type, arena);
    case CompressedBlob:
    case CompressedVarchar: return std::nullopt;
    case Json: {
      Buffer text;
      return append_json_text(text, bytes) ? std::optional(Value::of_text(arena.keep(text.view()))) : std::nullopt;
    }
    default: break;
  }
  if (type.kind == Kind::Uuid) return bytes.size() <= 16 ? std::optional(decode_uuid(bytes, arena)) : std::nullopt;
  if (type.kind == Kind::Bytes) return Value::of_blob(type.base == "binary" ? padded(bytes, size, arena) : bytes);
  return type.kind == Kind::Other ? std::nullopt : decode_text(bytes, type, arena);
}

}  // namespace syncline::mysql
