#pragma once

#include <cstdint>

#include "base/buffer.h"
#include "data/type.h"
#include "data/value.h"

namespace syncline {

// A bucket is a hash of a key that every engine can also work out in SQL, so both sides can pick one bucket's rows
// although they never sort text alike. It is the first 16 bits of the SHA-256 of the key's cells, joined by commas:
// an integer as its digits, text as UTF-8 without trailing spaces, and bytes as they are.
constexpr int kBucketBits = 16;
// As a position, a bucket is shifted left by this much.
constexpr int kBucketShift = 63 - kBucketBits;

inline bool has_buckets(const Type& type) {
  return type.kind == Kind::Integer || type.kind == Kind::Text || type.kind == Kind::Uuid || type.kind == Kind::Bytes;
}

std::int64_t bucket_position(Row row, std::span<const size_t> cells, Buffer& scratch);

}  // namespace syncline
