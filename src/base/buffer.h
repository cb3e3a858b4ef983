#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <string_view>

namespace syncline {

// Bytes that grow at the end. Unlike std::string it appends inline and hands out room without clearing it, which
// matters at ten appends a row.
class Buffer {
 public:
  // Room for `size` more bytes; follow it with `end_at`.
  char* room(size_t size) {
    if (capacity_ - size_ < size) grow(size);
    return data_.get() + size_;
  }
  void end_at(const char* end) { size_ = end - data_.get(); }

  void append(std::string_view bytes) { end_at(std::copy(bytes.begin(), bytes.end(), room(bytes.size()))); }
  void append(char byte) {
    *room(1) = byte;
    ++size_;
  }
  // The object's bytes as they lie in memory.
  template <class Plain>
  void append_raw(const Plain& object) {
    std::memcpy(room(sizeof object), &object, sizeof object);
    size_ += sizeof object;
  }

  void clear() { size_ = 0; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] std::string_view view() const { return {data_.get(), size_}; }

 private:
  [[gnu::noinline]] void grow(size_t more) {
    capacity_ = std::max(size_ + more + 256, capacity_ + capacity_ / 2);
    auto larger = std::make_unique_for_overwrite<char[]>(capacity_);
    std::copy_n(data_.get(), size_, larger.get());
    data_ = std::move(larger);
  }

  std::unique_ptr<char[]> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

// The inverse of Buffer::append_raw; moves `at` past the object.
template <class Plain>
Plain take_raw(const char*& at) {
  Plain object;
  std::memcpy(&object, at, sizeof object);
  at += sizeof object;
  return object;
}

}  // namespace syncline
