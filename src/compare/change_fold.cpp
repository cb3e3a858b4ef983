#include "compare/change_fold.h"

#include <algorithm>
#include <tuple>

namespace syncline {

void ChangeFold::put(Entry entry, std::string_view record) {
  entry.start = records_.size();
  entries_.push_back(entry);
  records_.append(record);
}

void ChangeFold::add(const RowPrint& print, std::string_view record) {
  put({print.position, print.identity, 0, record.size()}, record);
  if (used_bytes() > memory_bytes_ / 2) spill();
}

void ChangeFold::fold() {
  std::ranges::sort(entries_, [](const Entry& a, const Entry& b) {
    return std::tie(a.position, a.identity.low, a.identity.high, b.start) <
           std::tie(b.position, b.identity.low, b.identity.high, a.start);
  });
  entries_.erase(std::ranges::unique(entries_, {}, &Entry::identity).begin(), entries_.end());
}

void ChangeFold::compact() {
  fold();
  Buffer kept;
  for (Entry& entry : entries_) {
    kept.append(record_of(entry));
    entry.start = kept.size() - entry.size;
  }
  records_ = std::move(kept);
}

// Neighbours stay together, so that the target is written in stretches.
void ChangeFold::spill() {
  fold();
  if (!spool_) is_crowded_ = entries_.front().position >> kStretchBits == entries_.back().position >> kStretchBits;
  Spool& spool = spool_ ? *spool_ : spool_.emplace(partitions_, memory_bytes_ / 4);
  for (const Entry& entry : entries_) {
    const std::uint64_t stretch = static_cast<std::uint64_t>(entry.position) >> kStretchBits;
    const size_t partition = (is_crowded_ ? entry.identity.low : stretch * 0x9E3779B97F4A7C15U >> 32U) % partitions_;
    spool.tail(partition).append_raw(entry);
    spool.tail(partition).append(record_of(entry));
    spool.added(partition);
  }
  entries_.clear();
  records_.clear();
}

void ChangeFold::drain(const std::function<void(std::string_view)>& take) {
  const auto hand_over = [&] {
    fold();
    for (const Entry& entry : entries_) take(record_of(entry));
    entries_.clear();
    records_.clear();
  };
  if (!spool_) {
    hand_over();
    return;
  }
  spill();
  for (size_t partition = 0; partition < partitions_; ++partition) {
    size_t most_bytes = memory_bytes_ / 2;
    spool_->replay(partition, [&](const char*& at) {
      const auto entry = take_raw<Entry>(at);
      put(entry, {std::exchange(at, at + entry.size), entry.size});
      if (used_bytes() < most_bytes) return;
      compact();
      most_bytes = std::max(most_bytes, 2 * used_bytes());
    });
    hand_over();
  }
}

}  // namespace syncline
