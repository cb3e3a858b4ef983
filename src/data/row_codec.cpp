#include "data/row_codec.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstring>

namespace syncline {
namespace {

template <class Plain>
char* put(char* out, Plain object) {
  std::memcpy(out, &object, sizeof object);
  return out + sizeof object;
}

}  // namespace

void encode_row(Buffer& out, Row row) {
  size_t most = 0;
  for (const Value& value : row) most += 1 + sizeof(std::int64_t) + value.size();
  char* at = out.room(most);
  for (const Value& value : row) {
    at = put(at, value.tag());
    if (value.has_bytes()) {
      at = std::copy_n(value.bytes().data(), value.size(), put(at, static_cast<std::uint32_t>(value.size())));
    } else if (value.is_integer()) {
      at = put(at, value.integer());
    } else if (value.is_real()) {
      at = put(at, value.real());
    }
  }
  out.end_at(at);
}

void decode_row(const char*& at, std::span<Value> row) {
  for (Value& value : row) {
    switch (const auto tag = take_raw<Value::Tag>(at)) {
      case Value::Tag::Null: value = {}; break;
      case Value::Tag::Integer: value = Value::of_integer(take_raw<std::int64_t>(at)); break;
      case Value::Tag::Real: value = Value::of_real(take_raw<double>(at)); break;
      default: {
        const auto size = take_raw<std::uint32_t>(at);
        value = Value::of_bytes(tag, {at, size});
        at += size;
      }
    }
  }
}

size_t size_of_row(std::string_view bytes, size_t width) {
  size_t size = 0;
  for (size_t cell = 0; cell < width; ++cell) {
    if (size >= bytes.size()) return 0;
    const auto tag = static_cast<Value::Tag>(bytes[size++]);
    if (tag == Value::Tag::Integer || tag == Value::Tag::Real) size += sizeof(std::int64_t);
    if (tag < Value::Tag::Text) continue;
    if (tag > Value::Tag::Blob || bytes.size() - size < sizeof(std::uint32_t)) return 0;
    const char* at = &bytes[size];
    size += sizeof(std::uint32_t) + take_raw<std::uint32_t>(at);
  }
  return size <= bytes.size() ? size : 0;
}

[[gnu::flatten]] std::uint64_t hash_64(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

Hash128 hash_128(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

}  // namespace syncline
