#include "data/containment.h"

#include <algorithm>

namespace syncline {
namespace {

bool within(std::int64_t wide, std::int64_t narrow) {
  return wide == Type::kUnlimited || (narrow != Type::kUnlimited && narrow <= wide);
}

bool holds_digits(const Type& wide, int whole_digits, int scale) {
  return wide.precision == Type::kUnlimited || (wide.scale >= scale && wide.precision - wide.scale >= whole_digits);
}

// TINYTEXT to LONGTEXT, and the blobs, have limits in bytes that their names give.
std::int64_t capacity(const Type& type) {
  if (type.length != Type::kUnlimited || !type.finite || type.base.starts_with("long")) return type.length;
  const int per_character = type.kind == Kind::Text ? 4 : 1;
  if (type.base.starts_with("tiny")) return 255 / per_character;
  return (type.base.starts_with("medium") ? 16'777'215 : 65'535) / per_character;
}

bool holds_text(const Type& wide, const Type& narrow) {
  if (!wide.labels.empty()) {
    auto next = wide.labels.begin();
    const auto follows = [&](const std::string& label) {
      return (next = std::find(next, wide.labels.end(), label)) != wide.labels.end();
    };
    return !narrow.labels.empty() && wide.label_set == narrow.label_set && std::ranges::all_of(narrow.labels, follows);
  }
  const bool fixed = wide.padding == Padding::Padded;
  return within(capacity(wide), capacity(narrow)) && (wide.charset.empty() || wide.charset == narrow.charset) &&
         (wide.padding == narrow.padding || (wide.padding == Padding::None && narrow.padding == Padding::Trimmed)) &&
         (!fixed || wide.kind == Kind::Text || wide.length == narrow.length);
}

}  // namespace

bool is_same_type(const Type& a, const Type& b) {
  // A server may show an integer with a display width that its definition did not give.
  const bool same_name = a.native == b.native || (a.kind == Kind::Integer && b.kind == a.kind && a.base == b.base &&
                                                  a.min == b.min && a.definitions.empty() && b.definitions.empty());
  return same_name && a.engine == b.engine && a.collation == b.collation;
}

bool holds_all(const Type& wide, const Type& narrow) {
  if (wide.affinity != Affinity::NotLoose) return wide.affinity == narrow.affinity;
  if (wide.kind == Kind::Decimal && narrow.kind == Kind::Integer) {
    return holds_digits(wide, narrow.unsigned_64 ? 20 : static_cast<int>(std::to_string(narrow.max).size()), 0);
  }
  if (wide.kind != narrow.kind) return false;
  switch (wide.kind) {
    case Kind::Integer:
      return wide.min <= narrow.min && wide.max >= narrow.max && (wide.unsigned_64 || !narrow.unsigned_64);
    case Kind::Float: return (!wide.single || narrow.single) && wide.precision == Type::kUnlimited;
    case Kind::Decimal:
      return (wide.base == "money") == (narrow.base == "money") && within(wide.precision, narrow.precision) &&
             holds_digits(wide, narrow.precision - narrow.scale, narrow.scale);
    case Kind::Text:
    case Kind::Bytes:
    case Kind::Bits: return holds_text(wide, narrow);
    case Kind::Time:
    case Kind::Duration:
    case Kind::Timestamp:
    case Kind::TimestampTz: return within(wide.precision, narrow.precision);
    default: return wide.native == narrow.native;
  }
}

}  // namespace syncline
