#pragma once

#include <optional>

#include "base/byte_reader.h"
#include "data/batch.h"
#include "data/type.h"

// One column of a row image in the binary log.

namespace syncline::mysql {

// As a table map describes it.
struct LoggedColumn {
  std::uint8_t code = 0;  // its enum_field_types; for ENUM and SET, their own
  unsigned size = 0;      // what its metadata says of a length, or of digits in all
  unsigned scale = 0;

  // Takes its metadata. Throws Garbled for a type whose size is not known.
  static LoggedColumn read(std::uint8_t code, ByteReader& metadata);

  // Whether a column of that type is logged like this.
  [[nodiscard]] bool fits(const Type& type) const;
  // Its bytes, without their length.
  std::string_view take(ByteReader& row) const;
  // As a SELECT gives it; nothing if only the server can say that. The value may point into the bytes.
  [[nodiscard]] std::optional<Value> decode(std::string_view bytes, const Type& type, Arena& arena) const;
};

// Whether values of that type can be read at all.
bool is_decoded(const Type& type);

// MySQL's integer of 1 to 9 bytes.
std::uint64_t packed_integer(ByteReader& reader);

}  // namespace syncline::mysql
