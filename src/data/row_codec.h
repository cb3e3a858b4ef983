#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "data/value.h"

// Rows as bytes. Two rows have the same bytes exactly if they have the same values. Stored digests are sums over hashes
// of these bytes, so a change here makes the next run compare every table in full.
namespace syncline {

void encode_row(Buffer& out, Row row);
// Fills `row` with values that point into the bytes, and moves `at` past them.
void decode_row(const char*& at, std::span<Value> row);

struct Hash128 {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  bool operator==(const Hash128&) const = default;
};

// For bytes from elsewhere: the size of the row that they start with, or 0 unless it is whole.
size_t size_of_row(std::string_view bytes, size_t width);

std::uint64_t hash_64(std::string_view bytes);
Hash128 hash_128(std::string_view bytes);

}  // namespace syncline
