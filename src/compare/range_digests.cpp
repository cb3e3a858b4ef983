#include "compare/range_digests.h"

#include <algorithm>

namespace syncline {
namespace {

// An id, a count with the flag in its lowest bit, and a sum.
constexpr size_t kEntryBytes = 24;

void accumulate(RangeDigests::Digest& into, const RangeDigests::Digest& digest) {
  into.rows += digest.rows;
  into.sum += digest.sum;
  into.unsettled = into.unsettled || digest.unsettled;
}

}  // namespace

void RangeDigests::add(std::int64_t position, const Digest& digest) {
  accumulate(ranges_[position >> shift_], digest);
  while (ranges_.size() > most_ranges_) widen_to(shift_ + 1);
}

void RangeDigests::merge(const RangeDigests& other) {
  widen_to(other.shift_);
  for (const auto& [id, digest] : other.ranges_) add(other.span_of(id).first, digest);
}

void RangeDigests::merge_flags(const RangeDigests& other) {
  for (auto& [id, digest] : ranges_) digest.unsettled = digest.unsettled || other.is_unsettled(span_of(id).first);
  for (const auto& [id, digest] : other.ranges_) {
    if (digest.unsettled) unsettle(other.span_of(id).first);
  }
}

void RangeDigests::widen_to(int shift) {
  if (shift <= shift_) return;
  std::unordered_map<std::int64_t, Digest> wider;
  for (const auto& [id, digest] : ranges_) accumulate(wider[id >> (shift - shift_)], digest);
  ranges_ = std::move(wider);
  shift_ = shift;
}

void RangeDigests::forget(const std::vector<Span>& spans) {
  std::erase_if(ranges_, [&](const auto& entry) { return covers(spans, span_of(entry.first).first); });
}

Span RangeDigests::span_of(std::int64_t id) const {
  const std::int64_t first = id << shift_;
  return {first, first + ((std::int64_t{1} << shift_) - 1)};
}

const RangeDigests::Digest* RangeDigests::find(std::int64_t id) const {
  const auto found = ranges_.find(id);
  return found == ranges_.end() ? nullptr : &found->second;
}

std::vector<std::int64_t> RangeDigests::sorted_ids() const {
  std::vector<std::int64_t> ids;
  ids.reserve(ranges_.size());
  for (const auto& entry : ranges_) ids.push_back(entry.first);
  std::ranges::sort(ids);
  return ids;
}

RangeDigests::Digest RangeDigests::total() const {
  Digest total;
  for (const auto& entry : ranges_) accumulate(total, entry.second);
  return total;
}

RangeDigests RangeDigests::unsettled_part() const {
  RangeDigests part(shift_);
  for (const auto& [id, digest] : ranges_) {
    if (digest.unsettled) part.unsettle(span_of(id).first);
  }
  return part;
}

bool RangeDigests::is_unsettled(std::int64_t position) const {
  const Digest* digest = find(position >> shift_);
  return digest != nullptr && digest->unsettled;
}

void RangeDigests::encode(Buffer& out) const {
  out.append(static_cast<char>(shift_));
  for (const std::int64_t id : sorted_ids()) {
    const Digest& digest = ranges_.at(id);
    out.append_raw(id);
    out.append_raw(digest.rows * 2 + (digest.unsettled ? 1 : 0));
    out.append_raw(digest.sum);
  }
}

bool RangeDigests::decode(std::string_view bytes) {
  ranges_.clear();
  if (bytes.size() % kEntryBytes != 1 || static_cast<unsigned char>(bytes[0]) > 62) return false;
  shift_ = static_cast<unsigned char>(bytes[0]);
  for (const char* at = bytes.begin() + 1; at != bytes.end();) {
    const auto id = take_raw<std::int64_t>(at);
    const auto flagged = take_raw<std::uint64_t>(at);
    ranges_[id] = {.rows = flagged / 2, .sum = take_raw<std::uint64_t>(at), .unsettled = flagged % 2 == 1};
  }
  return true;
}

bool covers(const std::vector<Span>& spans, std::int64_t position) {
  const auto found = std::ranges::lower_bound(spans, position, {}, &Span::last);
  return found != spans.end() && found->first <= position;
}

}  // namespace syncline
