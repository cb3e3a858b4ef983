#include "drivers/kafka/field.h"

#include <map>

#include "base/strings.h"
#include "data/containment.h"
#include "data/type_names.h"

namespace syncline::kafka {
namespace {

constexpr std::string_view kDecimal = "org.apache.kafka.connect.data.Decimal";

struct Meaning {
  Wire wire;
  Kind kind;
};

// By a logical type's name without io.debezium.
const std::map<std::string_view, Meaning>& logical_types() {
  static const std::map<std::string_view, Meaning> types = {
      {kDecimal, {Wire::Decimal, Kind::Decimal}},
      {"org.apache.kafka.connect.data.Date", {Wire::Days, Kind::Date}},
      {"org.apache.kafka.connect.data.Time", {Wire::Millis, Kind::Time}},
      {"org.apache.kafka.connect.data.Timestamp", {Wire::Millis, Kind::Timestamp}},
      {"data.VariableScaleDecimal", {Wire::VariableDecimal, Kind::Decimal}},
      {"data.Json", {Wire::Plain, Kind::Json}},
      {"data.Uuid", {Wire::Plain, Kind::Uuid}},
      {"data.Bits", {Wire::Bits, Kind::Bits}},
      {"data.geometry.Geometry", {Wire::Shape, Kind::Geometry}},
      {"data.geometry.Geography", {Wire::Shape, Kind::Geometry}},
      {"data.geometry.Point", {Wire::Shape, Kind::Geometry}},
      {"time.Date", {Wire::Days, Kind::Date}},
      {"time.Time", {Wire::Millis, Kind::Time}},
      {"time.MicroTime", {Wire::Micros, Kind::Time}},
      {"time.NanoTime", {Wire::Nanos, Kind::Time}},
      {"time.Timestamp", {Wire::Millis, Kind::Timestamp}},
      {"time.MicroTimestamp", {Wire::Micros, Kind::Timestamp}},
      {"time.NanoTimestamp", {Wire::Nanos, Kind::Timestamp}},
      {"time.MicroDuration", {Wire::Micros, Kind::Duration}},
      {"time.NanoDuration", {Wire::Nanos, Kind::Duration}},
      {"time.ZonedTimestamp", {Wire::Iso, Kind::TimestampTz}},
      {"time.IsoDate", {Wire::Iso, Kind::Date}},
      {"time.IsoTime", {Wire::Iso, Kind::Time}},
      {"time.IsoTimestamp", {Wire::Iso, Kind::Timestamp}},
      {"time.Interval", {Wire::Plain, Kind::Interval}}};
  return types;
}

Field plain_field(const std::string& type) {
  if (type == "bytes") return {.wire = Wire::Base64, .type = Type::of(Kind::Bytes)};
  if (type == "boolean") return {.type = Type::of(Kind::Boolean)};
  if (type == "float" || type == "double") return {.type = {.kind = Kind::Float, .single = type == "float"}};
  if (type.starts_with("int"))
    return {.type = Type::integer(std::clamp(parse_number<int>(type.substr(3)).value_or(0), 16, 64))};
  if (type == "string") return {.type = Type::of(Kind::Text)};
  if (type == "array") return {.wire = Wire::List, .type = Type::of(Kind::Json)};
  return {.wire = type == "map" ? Wire::Map : Wire::Members, .type = Type::of(Kind::Json)};
}

int signed_bits(const Type& type) {
  if (type.fits_signed(16)) return 16;
  return type.fits_signed(32) ? 32 : 64;
}

int parameter(const Json& schema, const char* name, int otherwise) {
  return parse_number<int>(schema.value("parameters", Json::object()).value(name, "")).value_or(otherwise);
}

Json member(const char* name, const char* type, bool is_optional = false) {
  return {{"type", type}, {"optional", is_optional}, {"field", name}};
}

Json logical(const char* type, std::string_view name) {
  return {{"type", type}, {"name", (name == kDecimal ? "" : "io.debezium.") + std::string(name)}, {"version", 1}};
}

}  // namespace

const Field* Field::part(std::string_view wanted) const {
  const auto found = std::ranges::find(parts, wanted, &Field::name);
  return found == parts.end() ? nullptr : &*found;
}

Type topic_type(const Type& type) {
  Type wanted = type;
  if (type.kind == Kind::Bits) wanted.kind = Kind::Text;
  if (type.kind == Kind::Integer) {
    wanted = Type::integer(signed_bits(type));
    if (type.unsigned_64) wanted = {.kind = Kind::Decimal, .precision = 20};
  }
  Type result = plain_type(wanted);
  if (result.kind == Kind::Integer && result.fits_signed(32))
    result.native += result.fits_signed(16) ? ", 16 bits" : ", 32 bits";
  if (result.kind == Kind::Float && result.single) result.native += ", 32 bits";
  return result;
}

std::optional<Type> parse_topic_type(std::string_view native) {
  std::optional<Type> type = parse_plain_type(native.substr(0, native.find(", ")));
  if (!type || !native.ends_with(" bits")) return type;
  type->single = true;
  return topic_type(type->kind == Kind::Integer ? Type::integer(native.ends_with("16 bits") ? 16 : 32) : *type);
}

Type wider(const Type& a, const Type& b) {
  if (a.kind == b.kind && holds_all(a, b)) return a;
  if (a.kind == b.kind && holds_all(b, a)) return b;
  const auto are = [&](std::initializer_list<Kind> kinds) {
    return std::ranges::count(kinds, a.kind) > 0 && std::ranges::count(kinds, b.kind) > 0;
  };
  if (are({Kind::Integer, Kind::Decimal, Kind::Float})) return plain_type(Type::of(Kind::Decimal));
  if (are({Kind::Date, Kind::Timestamp})) return plain_type(Type::of(Kind::Timestamp));
  return plain_type(Type::of(are({Kind::Time, Kind::Duration}) ? Kind::Duration : Kind::Text));
}

Json schema_of(const Type& type) {
  Json schema;
  switch (type.kind) {
    case Kind::Boolean: return {{"type", "boolean"}};
    case Kind::Integer: return {{"type", "int" + std::to_string(signed_bits(type))}};
    case Kind::Float: return {{"type", type.single ? "float" : "double"}};
    case Kind::Bytes: return {{"type", "bytes"}};
    case Kind::Date: return logical("int32", "time.Date");
    case Kind::Time: return logical("int64", "time.MicroTime");
    case Kind::Duration: return logical("int64", "time.MicroDuration");
    case Kind::Timestamp: return logical("int64", "time.MicroTimestamp");
    case Kind::TimestampTz: return logical("string", "time.ZonedTimestamp");
    case Kind::Interval: return logical("string", "time.Interval");
    case Kind::Uuid: return logical("string", "data.Uuid");
    case Kind::Json: return logical("string", "data.Json");
    case Kind::Geometry:
      schema = logical("struct", "data.geometry.Geometry");
      schema["fields"] = {member("wkb", "bytes"), member("srid", "int32", true)};
      return schema;
    case Kind::Decimal:
      if (type.precision == Type::kUnlimited) {
        schema = logical("struct", "data.VariableScaleDecimal");
        schema["fields"] = {member("scale", "int32"), member("value", "bytes")};
        return schema;
      }
      schema = logical("bytes", kDecimal);
      schema["parameters"] = {{"scale", std::to_string(type.scale)},
                              {"connect.decimal.precision", std::to_string(type.precision)}};
      return schema;
    default: return {{"type", "string"}};
  }
}

// NOLINTNEXTLINE(misc-no-recursion): parse_json limits the depth
Field field_of(const Json& schema, std::string_view connector) {
  Field field = plain_field(schema.at("type"));
  field.name = schema.value("field", "");
  std::string name = schema.value("name", "");
  if (name.starts_with("io.debezium.")) name.erase(0, 12);
  if (const auto known = logical_types().find(name); known != logical_types().end()) {
    field.wire = known->second.wire;
    field.type = Type::of(known->second.kind);
  }
  if (field.type.kind == Kind::Time && (connector == "mysql" || connector == "mariadb"))
    field.type.kind = Kind::Duration;
  if (name == "data.geometry.Point" && connector == "postgresql") field = {field.name, Wire::Point};
  // No column of a target holds nanoseconds.
  if (field.wire == Wire::Nanos) field.parts = {{.type = std::exchange(field.type, Type::of(Kind::Text))}};
  if (field.wire == Wire::Decimal) {
    field.digits = field.type.scale = parameter(schema, "scale", 0);
    field.type.precision = parameter(schema, "connect.decimal.precision", Type::kUnlimited);
  }
  if (field.wire == Wire::Bits) field.digits = parameter(schema, "length", 0);
  if (field.wire == Wire::List) field.parts = {field_of(schema.at("items"), connector)};
  if (field.wire == Wire::Map)
    field.parts = {field_of(schema.at("keys"), connector), field_of(schema.at("values"), connector)};
  for (const Json& part : field.wire == Wire::Members ? schema.at("fields") : Json())
    field.parts.push_back(field_of(part, connector));
  field.type = field.wire == Wire::Bits ? plain_type(field.type) : topic_type(field.type);
  return field;
}

std::optional<Field> likely_field(const Type& type, std::string_view connector) {
  Field field = field_of(schema_of(topic_type(type)), connector);
  const bool is_coarse = type.precision >= 0 && type.precision <= 3 && connector != "syncline";
  if (is_coarse && (field.type.kind == Kind::Timestamp || field.type.kind == Kind::Time)) field.wire = Wire::Millis;
  if (type.kind == Kind::Interval) field = field_of(schema_of(Type::of(Kind::Duration)), connector);
  if (type.kind == Kind::Integer || (field.wire == Wire::Plain && type.kind != Kind::Json)) return std::nullopt;
  if (type.kind == Kind::Decimal) field.type = plain_type(Type::of(Kind::Decimal));
  return field;
}

}  // namespace syncline::kafka
