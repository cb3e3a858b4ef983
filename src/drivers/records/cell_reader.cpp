#include "drivers/records/cell_reader.h"

#include <cmath>

#include "base/strings.h"
#include "data/decimal.h"
#include "data/json_text.h"
#include "data/temporal.h"
#include "drivers/records/spellings.h"

namespace syncline::records {
namespace {

bool is_hex_digit(char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); }

std::optional<Value> integer_or_none(const std::optional<std::int64_t>& number) {
  return number ? std::optional(Value::of_integer(*number)) : std::nullopt;
}

Value bytes_of(std::string_view hex, Arena& arena) {
  return Value::of_blob(arena.keep(from_hex(hex.substr(2)).value_or("")));
}

bool is_number(Form form) { return form == Form::Number || form == Form::Real || form == Form::Decimal; }

// Whether values of this kind reach a script in this form.
bool is_given_as(Kind kind, Form form) {
  switch (kind) {
    case Kind::Boolean: return form == Form::Boolean;
    case Kind::Integer: return form == Form::Number;
    case Kind::Float: return form == Form::Number || form == Form::Real;
    case Kind::Decimal: return is_number(form);
    case Kind::Bytes:
    case Kind::Geometry:
    case Kind::Date:
    case Kind::Timestamp:
    case Kind::TimestampTz: return form == Form::String;
    case Kind::Json: return form == Form::Json;
    default: return form == Form::Text;
  }
}

}  // namespace

bool is_uuid(std::string_view text) {
  for (size_t i = 0; text.size() == 36 && i < text.size(); ++i) {
    if (i == 8 || i == 13 || i == 18 || i == 23 ? text[i] != '-' : !is_hex_digit(text[i])) return false;
  }
  return text.size() == 36;
}

bool is_hex_bytes(std::string_view text) {
  return text.starts_with("\\x") && text.size() % 2 == 0 && std::ranges::all_of(text.substr(2), is_hex_digit);
}

CellReader::CellReader(Reading reading)
    : reading_(std::move(reading)), from_text_(Type::of(Kind::Text), reading_.type) {}

std::optional<Value> CellReader::read(const Cell& cell, Arena& arena) {
  const Form form = cell.form();
  if (form == Form::Null && reading_.null_is_json) return Value::of_text("null");
  if (form <= Form::Null) return Value();
  if (reading_.is_inherited) return read_inherited(cell, arena);
  const Kind kind = reading_.type.kind;
  if (kind == Kind::Text) return Value::of_text(arena.keep(cell.text()));
  if (kind == Kind::Json) return read_json(cell, arena);
  if (kind == Kind::Bytes || kind == Kind::Geometry) {
    if (form == Form::Blank) return Value();
    return form != Form::Text && is_hex_bytes(cell.text()) ? bytes_of(cell.text(), arena)
                                                           : Value::of_blob(arena.keep(cell.text()));
  }
  std::string_view text = cell.text();
  if (text.starts_with(' ') || text.ends_with(' ')) text = trimmed(text);
  return text.empty() ? Value() : read_typed(text, form, arena);
}

std::optional<Value> CellReader::read_typed(std::string_view text, Form form, Arena& arena) {
  switch (reading_.type.kind) {
    case Kind::Boolean:
      if (text == "0" || text == "1") return Value::of_integer(text[0] - '0');
      return integer_or_none(parse_boolean(text));
    case Kind::Integer:
      if (std::int64_t number = 0; text[0] != '0' && !text.starts_with("-0")) {
        const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
        if (end == text.end() && error == std::errc()) return Value::of_integer(number);
      }
      [[fallthrough]];
    case Kind::Float:
    case Kind::Decimal: return read_number(text, form, arena);
    case Kind::Date:
    case Kind::Timestamp:
    case Kind::TimestampTz: return read_moment(text);
    default: {
      Value value = Value::of_text(arena.keep(text));
      return from_text_.apply(value, arena) == nullptr ? std::optional(value) : std::nullopt;
    }
  }
}

std::optional<Value> CellReader::read_number(std::string_view text, Form form, Arena& arena) {
  const Type& type = reading_.type;
  if (Decimal::is_special(text)) {
    if (type.kind == Kind::Float) return Value::of_real(parse_number<double>(text).value_or(NAN));
    return type.kind == Kind::Decimal ? std::optional(Value::of_text(arena.keep(text))) : std::nullopt;
  }
  const auto number = parse_spelled_number(text, is_spelled(form) ? reading_.decimal_mark : '.', true, scratch_);
  if (!number) return std::nullopt;
  const std::string_view plain = number->plain;
  if (type.kind == Kind::Float) {
    const std::optional<double> real = number->is_negative_zero ? -0.0 : parse_number<double>(plain);
    return real ? std::optional(Value::of_real(*real)) : std::nullopt;
  }
  const size_t point = plain.size() - number->scale - (number->scale > 0 ? 1 : 0);
  if (type.kind == Kind::Integer) {
    const bool is_whole = plain.find_first_not_of(".0", point) == std::string_view::npos;
    return is_whole ? integer_or_none(parse_number<std::int64_t>(plain.substr(0, point))) : std::nullopt;
  }
  Value value = Value::of_text(arena.keep(plain));
  const bool fits_as_it_is =
      type.precision == Type::kUnlimited || (std::cmp_equal(number->scale, type.scale) &&
                                             std::cmp_less_equal(number->whole_digits, type.precision - type.scale));
  return fits_as_it_is || from_text_.apply(value, arena) == nullptr ? std::optional(value) : std::nullopt;
}

std::optional<Value> CellReader::read_moment(std::string_view text) const {
  if (text.ends_with('y')) return integer_or_none(temporal::parse_date(text));  // infinity
  const std::optional<Moment> moment = parse_spelled_moment(text, reading_.day_first);
  if (!moment) return std::nullopt;
  if (reading_.type.kind == Kind::Date) {
    if (!moment->has_time) return Value::of_integer(moment->value);
    if (moment->value % temporal::kMicrosPerDay != 0) return std::nullopt;
    return Value::of_integer(moment->value / temporal::kMicrosPerDay);
  }
  if (reading_.type.kind == Kind::TimestampTz && !moment->has_zone) return std::nullopt;
  std::int64_t micros = moment->value;
  if (!moment->has_time && __builtin_mul_overflow(moment->value, temporal::kMicrosPerDay, &micros)) return std::nullopt;
  return Value::of_integer(micros);
}

Value CellReader::read_json(const Cell& cell, Arena& arena) {
  const Form form = cell.form();
  if (form == Form::Json || form == Form::Boolean || (is_number(form) && !Decimal::is_special(cell.text())))
    return Value::of_text(arena.keep(cell.text()));
  scratch_.clear();
  append_json_string(scratch_, cell.text());
  return Value::of_text(arena.keep(scratch_.view()));
}

std::optional<Value> CellReader::read_inherited(const Cell& cell, Arena& arena) {
  const Type& type = reading_.type;
  const Form form = cell.form();
  const std::string_view text = cell.text();
  if (form == Form::String && is_hex_bytes(text)) {
    const bool takes_bytes = type.loose || type.lossy_text || type.kind == Kind::Bytes || type.kind == Kind::Geometry;
    Value value = bytes_of(text, arena);
    return takes_bytes && (type.kind != Kind::Bytes || from_text_.apply(value, arena) == nullptr) ? std::optional(value)
                                                                                                  : std::nullopt;
  }
  if (type.loose) {
    const bool takes_numbers = type.affinity != Affinity::Text;
    if (form == Form::Text) return Value::of_text(arena.keep(text));
    if (form == Form::Number && takes_numbers) return integer_or_none(parse_number<std::int64_t>(text));
    const std::optional<double> real = form == Form::Real && takes_numbers ? parse_number<double>(text) : std::nullopt;
    return real ? std::optional(Value::of_real(*real)) : std::nullopt;
  }
  if (type.odd_dates && form == Form::Text && text.find("-00") < 10) return Value::of_text(arena.keep(text));
  if (!is_given_as(type.kind, form)) return std::nullopt;
  Value value = Value::of_text(arena.keep(text));
  if (type.is_dated()) return read_moment(text);
  if (form == Form::Real && type.kind == Kind::Float) value = Value::of_real(parse_number<double>(text).value_or(NAN));
  return from_text_.apply(value, arena) == nullptr ? std::optional(value) : std::nullopt;
}

}  // namespace syncline::records
