#include "drivers/postgres/types.h"

#include <fmt/core.h>

#include <map>

#include "drivers/sql/type_name.h"

namespace syncline::postgres {
namespace {

Kind kind_of(const std::string& base) {
  static const std::map<std::string_view, Kind> kinds = {
      {"boolean", Kind::Boolean},
      {"real", Kind::Float},
      {"double precision", Kind::Float},
      {"numeric", Kind::Decimal},
      {"money", Kind::Decimal},
      {"text", Kind::Text},
      {"character varying", Kind::Text},
      {"character", Kind::Text},
      {"bpchar", Kind::Text},
      {"name", Kind::Text},
      {"citext", Kind::Text},
      {"bytea", Kind::Bytes},
      {"date", Kind::Date},
      {"time without time zone", Kind::Time},
      {"timestamp without time zone", Kind::Timestamp},
      {"timestamp with time zone", Kind::TimestampTz},
      {"uuid", Kind::Uuid},
      {"json", Kind::Json},
      {"jsonb", Kind::Json},
      {"bit", Kind::Bits},
      {"\"bit\"", Kind::Bits},
      {"bit varying", Kind::Bits},
      {"geometry", Kind::Geometry},
      {"geography", Kind::Geometry},
  };
  if (base.ends_with("[]")) return Kind::Array;
  if (base.starts_with("interval")) return Kind::Interval;
  const auto found = kinds.find(base);
  return found == kinds.end() ? Kind::Other : found->second;
}

std::string with_precision(std::string_view name, const Type& type, std::string_view rest = "") {
  const bool limited = type.precision >= 0 && type.precision < 6 && !type.loose;
  return limited ? fmt::format("{}({}){}", name, type.precision, rest) : fmt::format("{}{}", name, rest);
}

}  // namespace

Type describe_type(const std::string& native) {
  const sql::TypeName name(native);
  const std::string& base = name.words;
  Type type = Type::of(kind_of(base));
  if (base == "smallint") type = Type::integer(16);
  if (base == "integer") type = Type::integer(32);
  if (base == "bigint") type = Type::integer(64);
  if (base == "oid") type = Type::integer(32, true);
  type.engine = kEngine;
  type.native = native;
  type.base = base;
  type.single = base == "real";
  type.refuses_nul = true;
  if (base == "money") {
    type.precision = 19;
    type.scale = 2;
    type.finite = true;
  } else if (type.kind == Kind::Text || type.kind == Kind::Bits) {
    type.length = name.modifier(0, base == "name" ? 63 : Type::kUnlimited);
    if (base == "character" || base == "bit") type.padding = Padding::Padded;
  } else if (type.kind != Kind::Array) {
    type.precision = name.modifier(0, Type::kUnlimited);
    type.scale = name.modifier(1, 0);
  }
  return type;
}

std::string native_type_for(const Type& type, bool has_postgis) {
  constexpr int kLongestVarchar = 10'485'760;
  switch (type.kind) {
    case Kind::Boolean: return "boolean";
    case Kind::Integer:
      if (type.unsigned_64) return "numeric(20,0)";
      if (type.fits_signed(16)) return "smallint";
      return type.fits_signed(32) ? "integer" : "bigint";
    case Kind::Float: return type.single ? "real" : "double precision";
    case Kind::Decimal:
      if (type.precision < 1 || type.precision > 1000 || type.scale < 0 || type.scale > type.precision)
        return "numeric";
      return fmt::format("numeric({},{})", type.precision, type.scale);
    case Kind::Text:
      if (type.loose || type.length < 1 || type.length > kLongestVarchar) return "text";
      return fmt::format("character varying({})", type.length);
    case Kind::Bytes: return "bytea";
    case Kind::Date: return "date";
    case Kind::Time: return with_precision("time", type, " without time zone");
    case Kind::Duration:
    case Kind::Interval: return "interval";
    case Kind::Timestamp: return with_precision("timestamp", type, " without time zone");
    case Kind::TimestampTz: return with_precision("timestamp", type, " with time zone");
    case Kind::Uuid: return "uuid";
    case Kind::Json: return "json";  // jsonb would reorder keys and drop repeated ones
    case Kind::Bits: return type.padding == Padding::Padded ? fmt::format("bit({})", type.length) : "bit varying";
    case Kind::Geometry: return has_postgis ? "geometry" : "bytea";
    default: return "text";
  }
}

}  // namespace syncline::postgres
