#include "compare/row_print.h"

#include <cmath>

#include "base/strings.h"
#include "connector/read.h"
#include "data/bucket.h"

namespace syncline {
namespace {

// Agrees with the spans that drivers read: NULL is lowest, and what is no 64-bit number is beyond all that are.
std::int64_t position_of(const Value& value) {
  if (value.is_integer()) return value.integer();
  if (value.is_null()) return Span::kLowest;
  if (value.has_bytes()) {
    const bool negative = value.is_text() && value.bytes().starts_with('-') && parse_number<double>(value.bytes());
    const auto number = value.is_text() ? parse_number<std::int64_t>(value.bytes()) : std::nullopt;
    return number.value_or(negative ? Span::kLowest : Span::kHighest);
  }
  if (std::abs(value.real()) < 0x1p63) return static_cast<std::int64_t>(std::floor(value.real()));
  return value.real() < 0 ? Span::kLowest : Span::kHighest;
}

}  // namespace

RowPrint RowPrinter::print(Row row) {
  bytes_.clear();
  encode_row(bytes_, row);
  if (key_.empty()) {
    const Hash128 hash = hash_128(bytes_.view());
    return {hash, hash.high, static_cast<std::int64_t>(hash.low)};
  }
  RowPrint print{.fingerprint = hash_64(bytes_.view())};
  for (size_t i = 0; i < key_.size(); ++i) key_cells_[i] = row[key_[i]];
  if (ordered_ && key_.size() == 1 && key_cells_[0].is_integer()) {
    print.identity.low = key_cells_[0].integer();
  } else {
    bytes_.clear();
    encode_row(bytes_, key_cells_);
    print.identity = hash_128(bytes_.view());
  }
  print.position = ordered_ ? position_of(key_cells_[0]) : static_cast<std::int64_t>(print.identity.low);
  if (!buckets_.empty()) print.position = bucket_position(key_cells_, buckets_, bytes_);
  return print;
}

}  // namespace syncline
