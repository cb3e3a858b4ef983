#include "drivers/mysql/types.h"

#include <fmt/core.h>

#include <map>

#include "drivers/sql/type_name.h"

namespace syncline::mysql {
namespace {

Kind kind_of(const std::string& base) {
  static const std::map<std::string_view, Kind> kinds = {
      {"float", Kind::Float},        {"double", Kind::Float},
      {"decimal", Kind::Decimal},    {"char", Kind::Text},
      {"varchar", Kind::Text},       {"enum", Kind::Text},
      {"set", Kind::Text},           {"binary", Kind::Bytes},
      {"varbinary", Kind::Bytes},    {"vector", Kind::Bytes},
      {"date", Kind::Date},          {"time", Kind::Duration},
      {"datetime", Kind::Timestamp}, {"timestamp", Kind::TimestampTz},
      {"uuid", Kind::Uuid},          {"json", Kind::Json},
      {"bit", Kind::Bits},
  };
  if (const auto found = kinds.find(base); found != kinds.end()) return found->second;
  if (base.ends_with("text")) return Kind::Text;
  if (base.ends_with("blob")) return Kind::Bytes;
  const bool shape =
      base.starts_with("geom") || base.ends_with("point") || base.ends_with("linestring") || base.ends_with("polygon");
  return shape ? Kind::Geometry : Kind::Other;
}

std::vector<std::string> parse_labels(std::string_view list) {
  std::vector<std::string> labels;
  for (size_t i = list.find('\''); i < list.size() && list[i] == '\''; i += 2) {
    std::string& label = labels.emplace_back();
    for (++i; i + 1 < list.size() && (list[i] != '\'' || list[i + 1] == '\''); ++i) {
      const bool escaped = list[i] == '\\';
      if (escaped || list[i] == '\'') ++i;
      const size_t control = escaped ? std::string_view("0nr").find(list[i]) : std::string_view::npos;
      label += control == std::string_view::npos ? list[i] : "\0\n\r"[control];
    }
  }
  return labels;
}

std::string integer_type_for(const Type& type) {
  if (type.unsigned_64) return "bigint unsigned";
  if (type.fits_signed(16)) return "smallint";
  return type.fits_signed(32) ? "int" : "bigint";
}

std::string with_precision(std::string_view name, const Type& type) {
  const int digits = type.precision < 0 || type.loose ? 6 : type.precision;
  return digits == 0 ? std::string(name) : fmt::format("{}({})", name, digits);
}

}  // namespace

Type describe_type(const std::string& engine, std::string native, const std::string& collation) {
  static const std::map<std::string_view, int> integer_bits = {
      {"tinyint", 8}, {"smallint", 16}, {"mediumint", 24}, {"int", 32}, {"bigint", 64}};
  const std::string base = native.substr(0, native.find_first_of("( "));
  const bool labelled = base == "enum" || base == "set";
  if (!labelled) native.resize(std::min(native.find(" /*"), native.size()));
  const sql::TypeName name(native);
  Type type = Type::of(kind_of(base));
  if (const auto bits = integer_bits.find(base); bits != integer_bits.end()) {
    type = Type::integer(bits->second, name.words.find("unsigned") != std::string::npos);
  } else if (base == "year") {
    type = {.kind = Kind::Integer, .min = 1901, .max = 2155};
  } else if (labelled) {
    type.labels = parse_labels(native);
    type.label_set = base == "set";
  } else if (type.kind == Kind::Text || type.kind == Kind::Bits || base.ends_with("binary")) {
    type.length = name.modifier(0, Type::kUnlimited);
  } else if (type.kind == Kind::Float || type.kind == Kind::Decimal) {
    type.precision = name.modifier(0, Type::kUnlimited);
    type.scale = name.modifier(1, 0);
  } else {
    type.precision = name.modifier(0, 0);
  }
  if (base == "char") type.padding = Padding::Trimmed;
  if (base == "binary" || base == "bit") type.padding = Padding::Padded;
  type.single = base == "float";
  type.finite = true;
  type.odd_dates = type.is_dated();
  type.binary_numbers = base == "json" && engine == kMysql;
  type.engine = engine;
  type.native = std::move(native);
  type.base = base;
  type.collation = base == "json" ? "" : collation;
  const std::string charset = type.collation.substr(0, type.collation.find('_'));
  if (charset != "utf8mb4") type.charset = charset;
  const bool unicode = charset.starts_with("utf") || charset == "ucs2";
  type.lossy_text = !labelled && !charset.empty() && !unicode && charset != "latin1";
  return type;
}

std::string native_type_for(const Type& type) {
  constexpr int kLongestVarchar = 16'383;
  switch (type.kind) {
    case Kind::Boolean: return "tinyint(1)";
    case Kind::Integer: return integer_type_for(type);
    case Kind::Float: return type.single ? "float" : "double";
    case Kind::Decimal:
      if (type.precision < 1 || type.scale < 0 || type.scale > 30 || type.precision > 65) return "longtext";
      return fmt::format("decimal({},{})", std::max(type.precision, type.scale), type.scale);
    case Kind::Text:
      return type.length < 1 || type.length > kLongestVarchar ? "longtext" : fmt::format("varchar({})", type.length);
    case Kind::Bytes:
    case Kind::Geometry: return "longblob";  // another engine's geometry may have a third dimension, or curves
    case Kind::Date: return "date";
    case Kind::Time:
    case Kind::Duration: return with_precision("time", type);
    case Kind::Timestamp:
    case Kind::TimestampTz: return with_precision("datetime", type);  // TIMESTAMP holds only 1970 to 2038
    case Kind::Uuid: return "char(36)";
    case Kind::Bits:
      return type.padding == Padding::Padded && type.length <= 64 ? fmt::format("bit({})", type.length) : "longtext";
    default: return "longtext";  // also JSON: MySQL's own type rounds numbers, and MariaDB's limits nesting to 32
  }
}

bool is_large_object(const Type& type) {
  return type.base.ends_with("text") || type.base.ends_with("blob") || type.kind == Kind::Json ||
         type.kind == Kind::Geometry;
}

std::int64_t bytes_per_character(const Type& type) {
  if (type.kind == Kind::Bytes || type.charset.starts_with("latin") || type.charset == "ascii") return 1;
  return type.charset == "utf8mb3" || type.charset == "utf8" ? 3 : 4;
}

std::int64_t stored_bytes(const Type& type) {
  if (is_large_object(type)) return std::int64_t{1} << 32U;
  if (type.length != Type::kUnlimited && type.kind != Kind::Bits) return type.length * bytes_per_character(type);
  if (type.kind == Kind::Decimal) return type.precision / 2 + 2;
  return type.kind == Kind::Uuid || type.kind == Kind::Other ? 16 : 8;
}

}  // namespace syncline::mysql
