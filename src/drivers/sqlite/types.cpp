#include "drivers/sqlite/types.h"

#include <map>

#include "drivers/sql/type_name.h"

namespace syncline::sqlite {
namespace {

Kind numeric_kind(const std::string& words) {
  static const std::map<std::string_view, Kind> kinds = {
      {"bool", Kind::Boolean},
      {"boolean", Kind::Boolean},
      {"decimal", Kind::Decimal},
      {"numeric", Kind::Decimal},
      {"number", Kind::Decimal},
      {"money", Kind::Decimal},
      {"date", Kind::Date},
      {"time", Kind::Time},
      {"datetime", Kind::Timestamp},
      {"timestamp", Kind::Timestamp},
      {"timestamp without time zone", Kind::Timestamp},
      {"timestamptz", Kind::TimestampTz},
      {"timestamp with time zone", Kind::TimestampTz},
      {"uuid", Kind::Uuid},
      {"json", Kind::Text},
      {"string", Kind::Text},
  };
  const auto found = kinds.find(words);
  return found == kinds.end() ? Kind::Any : found->second;
}

}  // namespace

Type describe_type(const std::string& declared) {
  const sql::TypeName name(declared);
  const auto has = [&](std::string_view part) { return name.words.find(part) != std::string::npos; };
  Type type{.kind = Kind::Any,
            .affinity = Affinity::Numeric,
            .loose = true,
            .engine = std::string(kEngine),
            .native = declared,
            .base = name.words};
  if (has("int")) {
    type.kind = Kind::Integer;
  } else if (has("char") || has("clob") || has("text")) {
    type.kind = Kind::Text;
    type.affinity = Affinity::Text;
    type.length = name.modifier(0, Type::kUnlimited);
  } else if (has("blob") || declared.empty()) {
    type.kind = declared.empty() ? Kind::Any : Kind::Bytes;
    type.affinity = Affinity::Keep;
  } else if (has("real") || has("floa") || has("doub")) {
    type.kind = Kind::Float;
    type.affinity = Affinity::Real;
  } else {
    type.kind = numeric_kind(name.words);
    if (type.kind == Kind::Decimal) {
      type.precision = name.modifier(0, Type::kUnlimited);
      type.scale = name.modifier(1, 0);
    }
  }
  return type;
}

std::string native_type_for(const Type& type) {
  switch (type.kind) {
    case Kind::Boolean: return "BOOLEAN";
    case Kind::Integer: return type.unsigned_64 ? "" : "INTEGER";  // INTEGER would round the text of a larger number
    case Kind::Float: return "REAL";
    case Kind::Bytes:
    case Kind::Geometry: return "BLOB";
    case Kind::Date: return "DATE";
    case Kind::Time: return "TIME";
    case Kind::Timestamp: return "DATETIME";
    case Kind::TimestampTz: return "TIMESTAMPTZ";
    default: return "TEXT";  // also decimals: NUMERIC would make them doubles
  }
}

}  // namespace syncline::sqlite
