#include "drivers/kafka/values.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "base/error.h"
#include "base/strings.h"
#include "data/decimal.h"
#include "data/json_text.h"
#include "data/temporal.h"
#include "data/text_form.h"
#include "drivers/kafka/binary.h"

namespace syncline::kafka {
namespace {

namespace json = simdjson::ondemand;
using records::Malformed;
using temporal::kInfinity;
using temporal::kMinusInfinity;

constexpr std::int64_t kDaysTo2000 = 10'957;
constexpr std::int64_t kMicrosTo2000 = kDaysTo2000 * temporal::kMicrosPerDay;
// What Debezium writes for PostgreSQL's infinities. Some of its versions write other numbers beyond every real date.
constexpr std::int64_t kBeyondDays = 2'146'000'000;
constexpr std::int64_t kLastDay = -2'147'472'692;
constexpr std::int64_t kFirstDay = -2'147'472'691;
constexpr std::int64_t kLastMoment = 9'223'372'036'825'200'000;
constexpr std::int64_t kFirstMoment = -9'223'372'036'832'400'000;
constexpr std::uint32_t kHasSrid = 0x2000'0000;
constexpr int kMostBits = 1 << 20;

template <class Result>
auto or_misfit(Result&& result) {
  if (result.error() != simdjson::SUCCESS) throw Malformed{"a value is not what its schema says"};
  return std::forward<Result>(result).value_unsafe();
}

std::int64_t count_of(const Field& field, std::int64_t number) {
  if (!field.type.is_dated()) return number;
  const bool is_date = field.wire == Wire::Days;
  if (number == kInfinity) return is_date ? kLastDay : kLastMoment;
  if (number == kMinusInfinity) return is_date ? kFirstDay : kFirstMoment;
  if (number >= kLastMoment - kMicrosTo2000)
    throw Error(ErrorKind::Refused, "a timestamp after the year 294246 has no number in Debezium's format");
  return number + (is_date ? kDaysTo2000 : kMicrosTo2000);
}

// ISO 8601 counts a year 0, and gives a sign to each year that has no four digits.
void append_iso(Buffer& out, std::string_view text) {
  const size_t hyphen = text.find('-', 1);
  const size_t space = text.find(' ');
  if (space == std::string_view::npos) {
    append_json_string(out, text);
    return;
  }
  int year = parse_number<int>(text.substr(0, hyphen)).value_or(0);
  if (text.ends_with("BC")) year = 1 - year;
  const char* plus = year > 9999 ? "+" : "";
  out.end_at(fmt::format_to(out.room(temporal::kMaxTextSize), "\"{}{:04}{}T{}Z\"", year < 0 ? "-" : plus,
                            std::abs(year), text.substr(hyphen, space - hyphen),
                            text.substr(space + 1, text.find('+') - space - 1)));
}

void append_shape(Buffer& out, std::string_view bytes) {
  out.append(R"({"wkb":)");
  append_base64(out, bytes);
  const char* at = bytes.data() + 1;
  const bool has_srid = bytes.size() >= 9 && (take_raw<std::uint32_t>(at) & kHasSrid) != 0;
  out.append(R"(,"srid":)" + (has_srid ? std::to_string(take_raw<std::int32_t>(at)) : "null") + "}");
}

Value kept(std::string_view text, Arena& arena) { return Value::of_text(arena.keep(text)); }

std::string_view token_of(json::value value) { return trimmed(value.raw_json_token()); }

// Jackson puts NaN and the infinities into strings.
double read_real(json::value value, bool is_single) {
  const bool is_word = or_misfit(value.type()) == json::json_type::string;
  const std::string_view text = is_word ? or_misfit(value.get_string()) : token_of(value);
  const std::optional<double> real =
      is_single ? std::optional<double>(parse_number<float>(text)) : parse_number<double>(text);
  if (!real) throw Malformed{"a value is not what its schema says"};
  return *real;
}

// Debezium spells out the parts that are zero, and PostgreSQL does not.
std::string without_zero_parts(std::string_view interval) {
  if (!interval.starts_with('P')) return std::string(interval);
  std::string rest;
  for (size_t end = 0; !interval.empty(); interval.remove_prefix(end + 1)) {
    end = std::min(interval.find_first_of("PYMDTHS"), interval.size() - 1);
    if (interval.substr(0, end) != "0") rest += interval.substr(0, end + 1);
  }
  if (rest.ends_with('T')) rest.pop_back();
  return rest == "P" ? "PT0S" : rest;
}

Value read_plain(const Type& type, json::value value, Arena& arena) {
  if (type.kind == Kind::Interval) return kept(without_zero_parts(or_misfit(value.get_string())), arena);
  if (type.kind == Kind::Boolean) return Value::of_integer(or_misfit(value.get_bool()) ? 1 : 0);
  if (type.kind == Kind::Integer) return Value::of_integer(or_misfit(value.get_int64()));
  return type.kind == Kind::Float ? Value::of_real(read_real(value, type.single))
                                  : kept(or_misfit(value.get_string()), arena);
}

Value read_count(const Field& field, std::int64_t number) {
  const bool is_date = field.wire == Wire::Days;
  const bool is_last = is_date ? number == kLastDay || number > kBeyondDays : number >= kLastMoment;
  const bool is_first = is_date ? number < -kBeyondDays : number <= kFirstMoment;
  if (field.type.is_dated() && (is_last || is_first)) return Value::of_integer(is_last ? kInfinity : kMinusInfinity);
  std::int64_t epoch = 0;
  if (field.type.is_dated()) epoch = is_date ? kDaysTo2000 : kMicrosTo2000;
  if ((is_date && !std::in_range<std::int32_t>(number)) ||
      __builtin_mul_overflow(number, field.wire == Wire::Millis ? 1000 : 1, &number) ||
      __builtin_sub_overflow(number, epoch, &number) || number == kMinusInfinity)
    throw Malformed{"a date or time is out of range"};
  return Value::of_integer(number);
}

Value read_nanos(const Type& type, std::int64_t nanos, Arena& arena) {
  const bool is_moment = type.kind == Kind::Timestamp;
  const std::int64_t seconds = nanos / 1'000'000'000 - (is_moment && nanos % 1'000'000'000 < 0 ? 1 : 0);
  const auto rest =
      static_cast<std::int64_t>(static_cast<std::uint64_t>(nanos) - seconds * std::uint64_t{1'000'000'000});
  Buffer scratch;
  const Value whole = Value::of_integer(seconds * temporal::kMicrosPerSecond - (is_moment ? kMicrosTo2000 : 0));
  return kept(fmt::format("{}{}.{:09}", seconds == 0 && rest < 0 ? "-" : "", text_form(whole, type.kind, scratch),
                          std::abs(rest)),
              arena);
}

Value read_iso(Kind kind, std::string_view written, Arena& arena) {
  std::string text(written);
  if (kind != Kind::TimestampTz && text.ends_with('Z')) text.pop_back();
  if (text.starts_with('+')) text.erase(0, 1);
  const size_t hyphen = std::min(text.find('-', 1), text.size());
  if (const auto year = parse_number<std::int32_t>(text.substr(0, hyphen)); year && *year <= 0)
    text = fmt::format("{:04}{} BC", std::int64_t{1} - *year, text.substr(hyphen));
  std::optional<std::int64_t> number;
  switch (kind) {
    case Kind::Date: number = temporal::parse_date(text); break;
    case Kind::Time:
    case Kind::Duration: number = temporal::parse_time(text); break;
    default: number = temporal::parse_timestamp(text, kind == Kind::TimestampTz);
  }
  return number ? Value::of_integer(*number) : kept(written, arena);
}

// A string of any length has no length in its schema, and loses its leading zeros on the way.
Value read_bits(const std::string& bytes, int length, Arena& arena) {
  std::string bits;
  for (const char byte : bytes) bits.insert(0, fmt::format("{:08b}", static_cast<unsigned char>(byte)));
  bits.erase(0, bits.find('1'));
  if (length < kMostBits && std::ssize(bits) < length) bits.insert(0, length - bits.size(), '0');
  return kept(bits, arena);
}

Value read_shape(json::object object, Arena& arena) {
  std::string bytes = from_base64(or_misfit(object["wkb"].get_string()));
  const auto srid = object["srid"].get_int64();
  if (bytes.size() < 5 || bytes[0] != 1) throw Malformed{"a geometry is not little-endian well-known binary"};
  constexpr unsigned kFlag = kHasSrid >> 24U;
  if (srid.error() == simdjson::SUCCESS && srid.value_unsafe() != 0 &&
      (static_cast<unsigned char>(bytes[4]) & kFlag) == 0) {
    bytes[4] = static_cast<char>(static_cast<unsigned char>(bytes[4]) | kFlag);
    const auto number = std::bit_cast<std::array<char, 4>>(static_cast<std::uint32_t>(srid.value_unsafe()));
    bytes.insert(5, number.data(), number.size());
  }
  return Value::of_blob(arena.keep(bytes));
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the schema
Value read_nested(const Field& field, json::value value, Arena& arena) {
  Buffer out;
  Buffer scratch;
  // NOLINTNEXTLINE(misc-no-recursion)
  const auto add = [&](const Field* part, json::value element) {
    if (part == nullptr) throw Malformed{"it has a member that its schema lacks"};
    append_json(out, read_value(*part, element, arena), part->type.kind, scratch);
    out.append(',');
  };
  out.append(field.wire == Wire::List ? '[' : '{');
  if (field.wire == Wire::List) {
    for (auto element : or_misfit(value.get_array())) add(field.parts.data(), or_misfit(element));
  } else {
    for (auto member : or_misfit(value.get_object())) {
      const std::string_view name = or_misfit(member.unescaped_key());
      append_json_string(out, name);
      out.append(':');
      add(field.wire == Wire::Map ? &field.parts[1] : field.part(name), or_misfit(member.value()));
    }
  }
  if (out.size() > 1) out.end_at(out.view().end() - 1);
  out.append(field.wire == Wire::List ? ']' : '}');
  return kept(out.view(), arena);
}

}  // namespace

void append_value(Buffer& out, const Field& field, const Value& value, Buffer& scratch) {
  if (value.is_null()) {
    out.append("null");
    return;
  }
  switch (field.wire) {
    case Wire::Base64: append_base64(out, value.bytes()); return;
    case Wire::Decimal: append_base64(out, unscaled_bytes(value.bytes(), field.digits)); return;
    case Wire::VariableDecimal: {
      const size_t scale = Decimal::parse(value.bytes()).value_or(Decimal()).fraction.size();
      out.append(fmt::format(R"({{"scale":{},"value":)", scale));
      append_base64(out, unscaled_bytes(value.bytes(), static_cast<int>(scale)));
      out.append('}');
      return;
    }
    case Wire::Days:
    case Wire::Micros:
      append_json(out, Value::of_integer(count_of(field, value.integer())), Kind::Integer, scratch);
      return;
    case Wire::Iso: append_iso(out, text_form(value, field.type.kind, scratch)); return;
    case Wire::Shape: append_shape(out, value.bytes()); return;
    default: break;
  }
  if (value.is_real() && std::isfinite(value.real())) {
    // Without a point, a reader that has no schema would take it for an integer.
    char* start = out.room(32);
    char* end = field.type.single ? std::to_chars(start, start + 32, static_cast<float>(value.real())).ptr
                                  : std::to_chars(start, start + 32, value.real()).ptr;
    out.end_at(end);
    if (std::string_view(start, end).find_first_of(".e") == std::string_view::npos) out.append(".0");
    return;
  }
  append_json(out, value, field.type.kind == Kind::Json ? Kind::Text : field.type.kind, scratch);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the schema
Value read_value(const Field& field, json::value json, Arena& arena) {
  if (token_of(json) == "null") return {};
  switch (field.wire) {
    case Wire::Plain: return read_plain(field.type, json, arena);
    case Wire::Base64: return Value::of_blob(arena.keep(from_base64(or_misfit(json.get_string()))));
    case Wire::Decimal:
      // As under the converter's decimal.format=NUMERIC.
      if (or_misfit(json.type()) == json::json_type::number) return kept(token_of(json), arena);
      return kept(decimal_of(from_base64(or_misfit(json.get_string())), field.digits), arena);
    case Wire::VariableDecimal: {
      json::object object = or_misfit(json.get_object());
      const std::int64_t scale = or_misfit(object["scale"].get_int64());
      return kept(decimal_of(from_base64(or_misfit(object["value"].get_string())), scale), arena);
    }
    case Wire::Days:
    case Wire::Millis:
    case Wire::Micros: return read_count(field, or_misfit(json.get_int64()));
    case Wire::Nanos: return read_nanos(field.parts[0].type, or_misfit(json.get_int64()), arena);
    case Wire::Iso: return read_iso(field.type.kind, or_misfit(json.get_string()), arena);
    case Wire::Bits: return read_bits(from_base64(or_misfit(json.get_string())), field.digits, arena);
    case Wire::Shape: return read_shape(or_misfit(json.get_object()), arena);
    case Wire::Point: {
      json::object object = or_misfit(json.get_object());
      const double x = read_real(or_misfit(object["x"]), false);
      return kept(fmt::format("({},{})", x, read_real(or_misfit(object["y"]), false)), arena);
    }
    default: return read_nested(field, json, arena);
  }
}

}  // namespace syncline::kafka
