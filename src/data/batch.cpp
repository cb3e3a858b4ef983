#include "data/batch.h"

namespace syncline {

constexpr size_t kBlockBytes = size_t{64} << 10U;

char* Arena::allocate_slowly(size_t size) {
  if (size > kBlockBytes / 8) return large_.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get();
  if (blocks_in_use_ == blocks_.size()) blocks_.push_back(std::make_unique_for_overwrite<char[]>(kBlockBytes));
  char* block = blocks_[blocks_in_use_++].get();
  next_ = block + size;
  free_bytes_ = kBlockBytes - size;
  return block;
}

void Arena::clear() {
  large_.clear();
  blocks_in_use_ = 0;
  next_ = nullptr;
  free_bytes_ = 0;
  used_bytes_ = 0;
}

}  // namespace syncline
