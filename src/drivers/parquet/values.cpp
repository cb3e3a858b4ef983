#include "drivers/parquet/values.h"

#include <arrow/extension_type.h>
#include <arrow/util/decimal.h>
#include <arrow/util/float16.h>
#include <fmt/core.h>

#include "base/strings.h"
#include "data/json_text.h"
#include "data/temporal.h"
#include "data/text_form.h"
#include "data/type_names.h"
#include "drivers/parquet/arrow_calls.h"

// Values are nested no deeper than the library lets a schema be.
// NOLINTBEGIN(misc-no-recursion)

namespace syncline::file {
namespace {

using Id = arrow::Type;

template <class Wanted, class Given>
const Wanted& as(const Given& given) {
  return static_cast<const Wanted&>(given);
}

std::optional<arrow::TimeUnit::type> unit_of(const arrow::DataType& type) {
  if (type.id() == Id::TIMESTAMP) return as<arrow::TimestampType>(type).unit();
  if (type.id() == Id::DURATION) return as<arrow::DurationType>(type).unit();
  if (type.id() == Id::TIME32 || type.id() == Id::TIME64) return as<arrow::TimeType>(type).unit();
  return std::nullopt;
}

Type logical_type(const arrow::DataType& type) {
  const Id::type id = type.id();
  if (arrow::is_integer(id)) return Type::integer(type.bit_width(), arrow::is_unsigned_integer(id));
  if (arrow::is_floating(id)) return {.kind = Kind::Float, .single = id != Id::DOUBLE};
  if (arrow::is_decimal(id))
    return {.kind = Kind::Decimal,
            .precision = as<arrow::DecimalType>(type).precision(),
            .scale = as<arrow::DecimalType>(type).scale()};
  switch (id) {
    case Id::BOOL: return Type::of(Kind::Boolean);
    case Id::NA:
    case Id::STRING:
    case Id::LARGE_STRING:
    case Id::STRING_VIEW: return Type::of(Kind::Text);
    case Id::BINARY:
    case Id::LARGE_BINARY:
    case Id::BINARY_VIEW:
    case Id::FIXED_SIZE_BINARY: return Type::of(Kind::Bytes);
    case Id::DATE32: return Type::of(Kind::Date);
    case Id::TIME32:
    case Id::TIME64: return Type::of(Kind::Time);
    case Id::DURATION: return Type::of(Kind::Duration);
    case Id::TIMESTAMP:
      return Type::of(as<arrow::TimestampType>(type).timezone().empty() ? Kind::Timestamp : Kind::TimestampTz);
    case Id::DICTIONARY: return logical_type(*as<arrow::DictionaryType>(type).value_type());
    case Id::EXTENSION: {
      const auto& extension = as<arrow::ExtensionType>(type);
      if (extension.extension_name() == "arrow.uuid") return Type::of(Kind::Uuid);
      return extension.extension_name() == "arrow.json" ? Type::of(Kind::Json)
                                                        : logical_type(*extension.storage_type());
    }
    case Id::LIST:
    case Id::LARGE_LIST:
    case Id::FIXED_SIZE_LIST:
    case Id::MAP:
    case Id::STRUCT: return Type::of(Kind::Json);
    default: throw Error(ErrorKind::Failed, "Syncline cannot read the type " + type.ToString());
  }
}

// The library would write a small one with an exponent.
template <class Decimal>
Value decimal_at(const arrow::Array& array, std::int64_t row, Arena& arena) {
  std::string digits = Decimal(as<arrow::FixedSizeBinaryArray>(array).GetValue(row)).ToIntegerString();
  const auto scale = static_cast<size_t>(as<arrow::DecimalType>(*array.type()).scale());
  const size_t sign = digits.starts_with('-') ? 1 : 0;
  if (digits.size() - sign <= scale) digits.insert(sign, scale + 1 - (digits.size() - sign), '0');
  if (scale > 0) digits.insert(digits.size() - scale, 1, '.');
  return Value::of_text(arena.keep(digits));
}

std::string_view bytes_at(const arrow::Array& array, std::int64_t row) {
  switch (array.type_id()) {
    case Id::STRING:
    case Id::BINARY: return as<arrow::BinaryArray>(array).GetView(row);
    case Id::LARGE_STRING:
    case Id::LARGE_BINARY: return as<arrow::LargeBinaryArray>(array).GetView(row);
    case Id::FIXED_SIZE_BINARY: return as<arrow::FixedSizeBinaryArray>(array).GetView(row);
    default: return as<arrow::BinaryViewArray>(array).GetView(row);
  }
}

std::pair<std::int64_t, std::int64_t> elements_of(const arrow::Array& array, std::int64_t row) {
  const auto span = [row](const auto& list) {
    return std::pair<std::int64_t, std::int64_t>(list.value_offset(row), list.value_length(row));
  };
  if (array.type_id() == Id::LARGE_LIST) return span(as<arrow::LargeListArray>(array));
  return array.type_id() == Id::FIXED_SIZE_LIST ? span(as<arrow::FixedSizeListArray>(array))
                                                : span(as<arrow::ListArray>(array));
}

}  // namespace

Type type_of(const arrow::DataType& type) { return plain_type(logical_type(type)); }

ArrayReader::ArrayReader(const arrow::Array& array, bool as_text)
    : array_(array.type_id() == Id::EXTENSION ? as<arrow::ExtensionArray>(array).storage().get() : &array),
      id_(array_->type_id()),
      kind_(logical_type(*array.type()).kind),
      as_text_(as_text) {
  const auto add = [this](const std::shared_ptr<arrow::Array>& child) { children_.emplace_back(*child, true); };
  switch (id_) {
    case Id::DICTIONARY: children_.emplace_back(*as<arrow::DictionaryArray>(*array_).dictionary(), as_text); break;
    case Id::LIST: add(as<arrow::ListArray>(*array_).values()); break;
    case Id::LARGE_LIST: add(as<arrow::LargeListArray>(*array_).values()); break;
    case Id::FIXED_SIZE_LIST: add(as<arrow::FixedSizeListArray>(*array_).values()); break;
    case Id::MAP:
      add(as<arrow::MapArray>(*array_).keys());
      add(as<arrow::MapArray>(*array_).items());
      break;
    case Id::STRUCT: std::ranges::for_each(as<arrow::StructArray>(*array_).fields(), add); break;
    default: break;
  }
}

std::int64_t ArrayReader::count_at(std::int64_t row) const {
  const arrow::ArrayData& data = *array_->data();
  switch (id_) {
    case Id::INT8: return data.GetValues<std::int8_t>(1)[row];
    case Id::UINT8: return data.GetValues<std::uint8_t>(1)[row];
    case Id::INT16: return data.GetValues<std::int16_t>(1)[row];
    case Id::HALF_FLOAT:
    case Id::UINT16: return data.GetValues<std::uint16_t>(1)[row];
    case Id::DATE32:
    case Id::TIME32:
    case Id::INT32: return data.GetValues<std::int32_t>(1)[row];
    case Id::UINT32: return data.GetValues<std::uint32_t>(1)[row];
    default: return data.GetValues<std::int64_t>(1)[row];
  }
}

bool ArrayReader::has_nanoseconds() const {
  for (std::int64_t row = 0; unit_of(*array_->type()) == arrow::TimeUnit::NANO && row < array_->length(); ++row) {
    if (array_->IsValid(row) && count_at(row) % 1000 != 0 && std::abs(count_at(row)) != temporal::kInfinity)
      return true;
  }
  return false;
}

// The largest count of either sign stands for infinity, as in DuckDB.
Value ArrayReader::time_at(std::int64_t row, Arena& arena) {
  const std::int64_t count = count_at(row);
  const bool is_date = id_ == Id::DATE32;
  if ((is_date || id_ == Id::TIMESTAMP) &&
      (count == (is_date ? INT32_MAX : INT64_MAX) || count == (is_date ? -INT32_MAX : -INT64_MAX)))
    return Value::of_integer(count > 0 ? temporal::kInfinity : temporal::kMinusInfinity);
  if (is_date) return Value::of_integer(count - kDaysTo2000);
  const arrow::TimeUnit::type unit = unit_of(*array_->type()).value_or(arrow::TimeUnit::MICRO);
  std::int64_t micros = count;
  std::int64_t nanos = 0;
  if (unit == arrow::TimeUnit::NANO) {
    nanos = id_ == Id::DURATION ? count % 1000 : (count % 1000 + 1000) % 1000;
    micros = (count - nanos) / 1000;
  }
  const std::int64_t factor = unit == arrow::TimeUnit::SECOND ? 1'000'000 : 1000;
  if ((unit < arrow::TimeUnit::MICRO && __builtin_mul_overflow(count, factor, &micros)) ||
      (id_ == Id::TIMESTAMP && __builtin_sub_overflow(micros, kDaysTo2000 * temporal::kMicrosPerDay, &micros)))
    throw Unreadable{"its time is out of range"};
  if (!as_text_) return Value::of_integer(micros);
  std::string text(
      text_form(Value::of_integer(micros), kind_ == Kind::TimestampTz ? Kind::Timestamp : kind_, scratch_));
  if (nanos != 0) {
    if (text.find('.') == std::string::npos) text += '.';
    text.resize(text.find('.') + 7, '0');
    text = fmt::format("{}{}{:03}", nanos < 0 && micros == 0 ? "-" : "", text, std::abs(nanos));
  }
  return Value::of_text(arena.keep(kind_ == Kind::TimestampTz ? text + "+00:00" : text));
}

Value ArrayReader::at(std::int64_t row, Arena& arena) {
  if (id_ == Id::NA || array_->IsNull(row)) return {};
  if (id_ == Id::DICTIONARY) return children_[0].at(as<arrow::DictionaryArray>(*array_).GetValueIndex(row), arena);
  switch (kind_) {
    case Kind::Boolean: return Value::of_integer(as<arrow::BooleanArray>(*array_).Value(row) ? 1 : 0);
    case Kind::Integer:
      if (id_ != Id::UINT64 || count_at(row) >= 0) return Value::of_integer(count_at(row));
      return Value::of_text(arena.keep(std::to_string(static_cast<std::uint64_t>(count_at(row)))));
    case Kind::Float:
      if (id_ == Id::HALF_FLOAT) return Value::of_real(arrow::util::Float16::FromBits(count_at(row)).ToDouble());
      return Value::of_real(id_ == Id::FLOAT ? as<arrow::FloatArray>(*array_).Value(row)
                                             : as<arrow::DoubleArray>(*array_).Value(row));
    case Kind::Decimal:
      if (id_ == Id::DECIMAL128) return decimal_at<arrow::Decimal128>(*array_, row, arena);
      if (id_ == Id::DECIMAL256) return decimal_at<arrow::Decimal256>(*array_, row, arena);
      return id_ == Id::DECIMAL64 ? decimal_at<arrow::Decimal64>(*array_, row, arena)
                                  : decimal_at<arrow::Decimal32>(*array_, row, arena);
    case Kind::Bytes: return Value::of_blob(arena.keep(bytes_at(*array_, row)));
    case Kind::Uuid: {
      std::string text;
      append_hex(text, bytes_at(*array_, row));
      for (const size_t place : {8, 13, 18, 23}) text.insert(place, 1, '-');
      return Value::of_text(arena.keep(text));
    }
    case Kind::Json:
      if (!arrow::is_nested(id_)) break;
      json_.clear();
      append_members(json_, row, arena);
      return Value::of_text(arena.keep(json_.view()));
    case Kind::Text: break;
    default: return time_at(row, arena);
  }
  const std::string_view text = bytes_at(*array_, row);
  const bool is_ascii = std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; });
  if (!is_ascii && !is_utf8(text)) throw Unreadable{"its text is not UTF-8"};
  return Value::of_text(arena.keep(text));
}

void ArrayReader::append_json(Buffer& out, std::int64_t row, Arena& arena) {
  if (arrow::is_nested(id_) && array_->IsValid(row)) {
    append_members(out, row, arena);
    return;
  }
  syncline::append_json(out, at(row, arena), kind_, scratch_);
}

void ArrayReader::append_members(Buffer& out, std::int64_t row, Arena& arena) {
  const bool is_struct = id_ == Id::STRUCT;
  const bool is_object = is_struct || id_ == Id::MAP;
  const auto [first, count] =
      is_struct ? std::pair<std::int64_t, std::int64_t>(0, children_.size()) : elements_of(*array_, row);
  out.append(is_object ? '{' : '[');
  for (std::int64_t i = first; i < first + count; ++i) {
    if (i > first) out.append(',');
    if (is_object) {
      append_json_string(out, is_struct ? array_->type()->field(static_cast<int>(i))->name()
                                        : text_form(children_[0].at(i, arena), children_[0].kind_, scratch_));
      out.append(':');
    }
    is_struct ? children_[i].append_json(out, row, arena) : children_.back().append_json(out, i, arena);
  }
  out.append(is_object ? '}' : ']');
}

}  // namespace syncline::file

// NOLINTEND(misc-no-recursion)
