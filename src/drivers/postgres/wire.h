#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include <optional>
#include "base/buffer.h"
#include "data/batch.h"
#include "data/type.h"

// The binary format of COPY, apart from any socket.
namespace syncline::postgres {

enum class Codec : std::uint8_t {
  None,  // the type travels in its text form
  Boolean,
  Int2,
  Int4,
  Int8,  // also times and timestamps
  Oid,
  Float4,
  Float8,
  Numeric,
  Money,
  Date,
  Uuid,
  Text,
  Jsonb,
  Bytes,
};

Codec codec_of(const Type& type);

constexpr std::string_view kCopyHeader("PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19);
constexpr std::string_view kCopyTrailer = "\377\377";

// Adds the row in one message of COPY TO, if it has one. Codec::None stands for a column that was selected as text.
void decode_tuple(std::string_view message, std::span<const Codec> codecs, Batch& batch);

// One value in its binary form. Throws if that is not of the codec.
Value decode_field(std::string_view field, Codec codec, Arena& arena);
// The same from its text, under the settings of dial.h; nothing for a form that is not known. It may point into that.
std::optional<Value> parse_field(std::string_view text, const Type& type, Codec codec, Arena& arena);
// Whether a read has the server turn it into another type.
inline bool is_converted_by_server(const Type& type) { return type.kind == Kind::Json && type.base.ends_with("[]"); }

// Each codec past the end of the row gets `extra`. Throws ErrorKind::Refused for a value that the format cannot carry.
void encode_tuple(Buffer& out, Row row, const Value& extra, std::span<const Codec> codecs);

}  // namespace syncline::postgres
