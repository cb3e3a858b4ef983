#include "data/bucket.h"

#include <fmt/format.h>
#include <sodium.h>

#include <array>

namespace syncline {

std::int64_t bucket_position(Row row, std::span<const size_t> cells, Buffer& scratch) {
  scratch.clear();
  for (const size_t& cell : cells) {
    if (&cell != cells.data()) scratch.append(',');
    const Value& value = row[cell];
    if (value.is_integer()) {
      const fmt::format_int digits(value.integer());
      scratch.append({digits.data(), digits.size()});
    } else if (value.has_bytes()) {
      const std::string_view bytes = value.bytes();
      scratch.append(value.is_text() ? bytes.substr(0, bytes.find_last_not_of(' ') + 1) : bytes);
    }
  }
  std::array<unsigned char, crypto_hash_sha256_BYTES> hash{};
  crypto_hash_sha256(hash.data(), reinterpret_cast<const unsigned char*>(scratch.view().data()), scratch.size());
  return (std::int64_t{hash[0]} * 256 + hash[1]) << kBucketShift;
}

}  // namespace syncline
