#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "data/type.h"

// Kafka Connect's schemas, with Debezium's logical types.

namespace syncline::kafka {

// How a value is spelled in a message.
enum class Wire : std::uint8_t {
  Plain,  // as JSON spells its kind; text for a kind that JSON lacks
  Base64,
  Decimal,          // the unscaled number, big-endian in two's complement, in base 64
  VariableDecimal,  // an object with a scale and such a number
  Days,             // since 1970
  Millis,           // these three since 1970, or since midnight
  Micros,
  Nanos,
  Iso,      // text, with a year of any sign
  Bits,     // little-endian, in base 64
  Shape,    // an object with well-known binary and a reference system
  Point,    // PostgreSQL's own: an object with x and y
  List,     // of its one part
  Map,      // of its second part
  Members,  // an object with its parts
};

// NOLINTNEXTLINE(misc-no-recursion): parse_json limits the depth
struct Field {
  std::string name;
  Wire wire = Wire::Plain;
  Type type;
  int digits = 0;  // a decimal's scale, or the number of bits
  std::vector<Field> parts;

  [[nodiscard]] const Field* part(std::string_view wanted) const;
};

// The type in which a topic holds the values of another. Its `native` says all.
Type topic_type(const Type& type);
std::optional<Type> parse_topic_type(std::string_view native);
// One that holds the values of both.
Type wider(const Type& a, const Type& b);

// How Syncline writes a column of a topic's type.
Json schema_of(const Type& type);
// Throws Json::exception for what is no schema.
Field field_of(const Json& schema, std::string_view connector);
// How a connector would have written a column of this type by default. Empty if its JSON speaks for itself.
std::optional<Field> likely_field(const Type& type, std::string_view connector);

}  // namespace syncline::kafka
