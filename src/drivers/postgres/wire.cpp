#include "drivers/postgres/wire.h"

#include <bit>
#include <cmath>
#include <limits>
#include <map>

#include "base/error.h"
#include "base/strings.h"
#include "data/temporal.h"
#include "drivers/postgres/big_endian.h"
#include "drivers/postgres/numeric.h"

namespace syncline::postgres {
namespace {

constexpr std::int32_t kInt32Max = std::numeric_limits<std::int32_t>::max();
constexpr std::int32_t kInt32Min = std::numeric_limits<std::int32_t>::min();

[[noreturn, gnu::noinline]] void garbled() {
  throw Error(ErrorKind::Transient, "PostgreSQL sent a value that does not match its column's type");
}

[[noreturn, gnu::noinline]] void out_of_range() {
  throw Error(ErrorKind::Refused, "a value is out of range for its column");
}

template <class Number>
Number whole(std::string_view field) {
  if (field.size() != sizeof(Number)) garbled();
  return load<Number>(field.data());
}

// NaN has many bit patterns, and which one a server keeps depends on how it was sent.
Value real(double number) {
  return Value::of_real(std::isnan(number) ? std::numeric_limits<double>::quiet_NaN() : number);
}

Value decode_date(std::int32_t days) {
  if (days == kInt32Max) return Value::of_integer(temporal::kInfinity);
  return Value::of_integer(days == kInt32Min ? temporal::kMinusInfinity : days);
}

Value decode_money(std::int64_t cents, Arena& arena) {
  std::string text = std::to_string(cents);
  const size_t sign = cents < 0 ? 1 : 0;
  if (text.size() - sign < 3) text.insert(sign, 3 - (text.size() - sign), '0');
  return Value::of_text(arena.keep(text.insert(text.size() - 2, ".")));
}

Value decode_uuid(std::string_view field, Arena& arena) {
  if (field.size() != 16) garbled();
  char* const text = arena.allocate(36);
  char* at = text;
  for (size_t i = 0; i < 16; ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) *at++ = '-';
    at = write_hex(at, field[i]);
  }
  return Value::of_text({text, 36});
}

std::optional<std::int64_t> parse_integer(std::string_view text, Kind kind) {
  if (text == "infinity") return temporal::kInfinity;
  if (text == "-infinity") return temporal::kMinusInfinity;
  switch (kind) {
    case Kind::Boolean: return text == "t" ? 1 : 0;
    case Kind::Date: return temporal::parse_date(text);
    case Kind::Time: return temporal::parse_time(text);
    case Kind::Timestamp:
    case Kind::TimestampTz: return temporal::parse_timestamp(text, kind == Kind::TimestampTz);
    default: return parse_number<std::int64_t>(text);
  }
}

template <class Number>
void put_field(Buffer& out, Number number) {
  out.end_at(store(store<std::int32_t>(out.room(4 + sizeof number), sizeof number), number));
}

void put_bytes(Buffer& out, std::string_view prefix, std::string_view bytes) {
  const size_t size = prefix.size() + bytes.size();
  char* at = store(out.room(4 + size), static_cast<std::int32_t>(size));
  out.end_at(std::ranges::copy(bytes, std::ranges::copy(prefix, at).out).out);
}

void encode_date(Buffer& out, std::int64_t days) {
  const bool infinite = days == temporal::kInfinity || days == temporal::kMinusInfinity;
  if (!infinite && (days >= kInt32Max || days <= kInt32Min)) out_of_range();
  put_field(out, static_cast<std::int32_t>(std::clamp<std::int64_t>(days, kInt32Min, kInt32Max)));
}

void encode_money(Buffer& out, std::string text) {
  std::erase(text, '.');
  const auto cents = parse_number<std::int64_t>(text);
  if (!cents) out_of_range();
  put_field(out, *cents);
}

void encode_uuid(Buffer& out, std::string_view text) {
  const auto nibble = [](char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; };
  char* at = store<std::int32_t>(out.room(20), 16);
  for (size_t i = 0; i + 1 < text.size(); i += 2) {
    if (text[i] == '-') ++i;
    *at++ = static_cast<char>(nibble(text[i]) * 16 + nibble(text[i + 1]));
  }
  out.end_at(at);
}

void encode_field(Buffer& out, const Value& value, Codec codec) {
  if (value.is_null()) {
    out.end_at(store<std::int32_t>(out.room(4), -1));
    return;
  }
  switch (codec) {
    case Codec::Boolean: put_field(out, static_cast<std::uint8_t>(value.integer())); break;
    case Codec::Int2: put_field(out, static_cast<std::int16_t>(value.integer())); break;
    case Codec::Int4:
    case Codec::Oid: put_field(out, static_cast<std::uint32_t>(value.integer())); break;
    case Codec::Int8: put_field(out, value.integer()); break;
    case Codec::Float4: put_field(out, std::bit_cast<std::uint32_t>(static_cast<float>(value.real()))); break;
    case Codec::Float8: put_field(out, std::bit_cast<std::uint64_t>(value.real())); break;
    case Codec::Money: encode_money(out, std::string(value.bytes())); break;
    case Codec::Date: encode_date(out, value.integer()); break;
    case Codec::Uuid: encode_uuid(out, value.bytes()); break;
    case Codec::Jsonb: put_bytes(out, "\1", value.bytes()); break;
    case Codec::Numeric:
      if (!encode_numeric(out, value.bytes())) out_of_range();
      break;
    default: put_bytes(out, "", value.bytes());
  }
}

}  // namespace

Value decode_field(std::string_view field, Codec codec, Arena& arena) {
  switch (codec) {
    case Codec::Boolean: return Value::of_integer(whole<std::uint8_t>(field));
    case Codec::Int2: return Value::of_integer(whole<std::int16_t>(field));
    case Codec::Int4: return Value::of_integer(whole<std::int32_t>(field));
    case Codec::Int8: return Value::of_integer(whole<std::int64_t>(field));
    case Codec::Oid: return Value::of_integer(whole<std::uint32_t>(field));
    case Codec::Float4: return real(std::bit_cast<float>(whole<std::uint32_t>(field)));
    case Codec::Float8: return real(std::bit_cast<double>(whole<std::uint64_t>(field)));
    case Codec::Money: return decode_money(whole<std::int64_t>(field), arena);
    case Codec::Date: return decode_date(whole<std::int32_t>(field));
    case Codec::Uuid: return decode_uuid(field, arena);
    case Codec::Bytes: return Value::of_blob(arena.keep(field));
    case Codec::Numeric: {
      const auto text = decode_numeric(field, arena);
      if (!text) garbled();
      return Value::of_text(*text);
    }
    case Codec::Jsonb:
      if (!field.starts_with('\1')) garbled();
      return Value::of_text(arena.keep(field.substr(1)));
    default: return Value::of_text(arena.keep(field));
  }
}

std::optional<Value> parse_field(std::string_view text, const Type& type, Codec codec, Arena& arena) {
  const auto made = [](const auto& part, auto make) { return part ? std::optional<Value>(make(*part)) : std::nullopt; };
  switch (codec) {
    case Codec::Float4: return made(parse_number<float>(text), real);
    case Codec::Float8: return made(parse_number<double>(text), real);
    case Codec::Bytes:
      return made(from_hex(text.substr(text.starts_with("\\x") ? 2 : 0)),
                  [&](const std::string& bytes) { return Value::of_blob(arena.keep(bytes)); });
    case Codec::Money: {
      std::string digits(text);
      std::erase_if(digits, [](char c) { return c == '$' || c == ',' || c == '.'; });
      return made(parse_number<std::int64_t>(digits), [&](std::int64_t cents) { return decode_money(cents, arena); });
    }
    case Codec::None:
    case Codec::Numeric:
    case Codec::Uuid:
    case Codec::Text:
    case Codec::Jsonb: return Value::of_text(text);
    default: return made(parse_integer(text, type.kind), Value::of_integer);
  }
}

Codec codec_of(const Type& type) {
  static const std::map<std::string_view, Codec> by_base = {
      {"smallint", Codec::Int2}, {"integer", Codec::Int4}, {"oid", Codec::Oid},
      {"real", Codec::Float4},   {"money", Codec::Money},  {"jsonb", Codec::Jsonb},
  };
  if (const auto found = by_base.find(type.base); found != by_base.end()) return found->second;
  switch (type.kind) {
    case Kind::Boolean: return Codec::Boolean;
    case Kind::Integer:
    case Kind::Time:
    case Kind::Timestamp:
    case Kind::TimestampTz: return Codec::Int8;
    case Kind::Float: return Codec::Float8;
    case Kind::Decimal: return Codec::Numeric;
    case Kind::Date: return Codec::Date;
    case Kind::Uuid: return Codec::Uuid;
    case Kind::Text:
    case Kind::Json: return Codec::Text;
    case Kind::Bytes:
    case Kind::Geometry: return Codec::Bytes;
    default: return Codec::None;
  }
}

[[gnu::flatten]] void decode_tuple(std::string_view message, std::span<const Codec> codecs, Batch& batch) {
  const auto take = [&message](size_t size) {
    if (message.size() < size) garbled();
    const std::string_view taken = message.substr(0, size);
    message.remove_prefix(size);
    return taken;
  };
  if (message.starts_with('P') && take(kCopyHeader.size()) != kCopyHeader) garbled();
  if (message.empty() || message == kCopyTrailer) return;
  if (whole<std::int16_t>(take(2)) != std::ssize(codecs)) garbled();
  const std::span<Value> row = batch.add_row();
  for (size_t i = 0; i < codecs.size(); ++i) {
    const auto size = whole<std::int32_t>(take(4));
    if (size >= 0) row[i] = decode_field(take(size), codecs[i], batch.arena());
  }
}

[[gnu::flatten]] void encode_tuple(Buffer& out, Row row, const Value& extra, std::span<const Codec> codecs) {
  out.end_at(store(out.room(2), static_cast<std::int16_t>(codecs.size())));
  for (size_t i = 0; i < codecs.size(); ++i) encode_field(out, i < row.size() ? row[i] : extra, codecs[i]);
}

}  // namespace syncline::postgres
