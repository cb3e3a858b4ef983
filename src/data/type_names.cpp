#include "data/type_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/strings.h"

namespace syncline {
namespace {

// The first name of each is the one that is shown.
constexpr std::array<std::pair<Kind, std::string_view>, 16> kNames{{
    {Kind::Boolean, "boolean|bool"},
    {Kind::Integer, "integer|int|bigint|smallint|tinyint|long"},
    {Kind::Float, "float|double|real|double precision"},
    {Kind::Decimal, "decimal|numeric|number"},
    {Kind::Text, "text|string|varchar|char|clob"},
    {Kind::Bytes, "bytes|binary|varbinary|blob|bytea"},
    {Kind::Date, "date"},
    {Kind::Time, "time"},
    {Kind::Duration, "duration"},
    {Kind::Timestamp, "timestamp|datetime"},
    {Kind::TimestampTz, "timestamptz"},
    {Kind::Interval, "interval"},
    {Kind::Uuid, "uuid"},
    {Kind::Json, "json|jsonb"},
    {Kind::Bits, "bits"},
    {Kind::Geometry, "geometry"},
}};

}  // namespace

Type plain_type(const Type& type) {
  Type plain{
      .kind = type.kind, .min = type.min, .max = type.max, .unsigned_64 = type.unsigned_64, .single = type.single};
  if (type.kind == Kind::Array) plain.kind = Kind::Json;
  if (type.kind == Kind::Other || type.kind == Kind::Any) plain.kind = Kind::Text;
  const std::string_view names = std::ranges::find(kNames, plain.kind, [](const auto& n) { return n.first; })->second;
  plain.engine = "plain";
  plain.native = plain.base = names.substr(0, names.find('|'));
  if (type.kind == Kind::Decimal && type.precision > 0 && type.scale >= 0 && type.scale <= type.precision) {
    plain.precision = type.precision;
    plain.scale = type.scale;
    plain.native += fmt::format("({},{})", type.precision, type.scale);
  }
  return plain;
}

std::optional<Type> parse_plain_type(std::string_view name) {
  const size_t open = std::min(name.find('('), name.size());
  const std::string word = lowercase(trimmed(name.substr(0, open)));
  const auto* found =
      std::ranges::find_if(kNames, [&](const auto& n) { return std::ranges::count(split(n.second, '|'), word) > 0; });
  if (found == kNames.end()) return std::nullopt;
  Type type = Type::of(found->first);
  if (open < name.size() && type.kind == Kind::Decimal) {
    const std::vector<std::string_view> digits = split(name.substr(open + 1, name.find(')') - open - 1), ',');
    if (!digits.empty()) type.precision = parse_number<int>(trimmed(digits[0])).value_or(Type::kUnlimited);
    if (digits.size() > 1) type.scale = parse_number<int>(trimmed(digits[1])).value_or(0);
  }
  return plain_type(type);
}

}  // namespace syncline
