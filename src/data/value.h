#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace syncline {

// One cell. Its column's Type says what it means (see Kind). Text and blobs are borrowed, usually from a Batch.
class Value {
 public:
  enum class Tag : std::uint8_t { Null, Integer, Real, Text, Blob };

  Value() = default;
  static Value of_integer(std::int64_t number) {
    Value value;
    value.tag_ = Tag::Integer;
    value.integer_ = number;
    return value;
  }
  static Value of_real(double number) {
    Value value;
    value.tag_ = Tag::Real;
    value.real_ = number;
    return value;
  }
  static Value of_bytes(Tag tag, std::string_view bytes) {
    Value value;
    value.tag_ = tag;
    value.size_ = static_cast<std::uint32_t>(bytes.size());
    value.data_ = bytes.data();
    return value;
  }
  static Value of_text(std::string_view text) { return of_bytes(Tag::Text, text); }
  static Value of_blob(std::string_view bytes) { return of_bytes(Tag::Blob, bytes); }

  [[nodiscard]] Tag tag() const { return tag_; }
  [[nodiscard]] bool is_null() const { return tag_ == Tag::Null; }
  [[nodiscard]] bool is_integer() const { return tag_ == Tag::Integer; }
  [[nodiscard]] bool is_real() const { return tag_ == Tag::Real; }
  [[nodiscard]] bool is_text() const { return tag_ == Tag::Text; }
  [[nodiscard]] bool has_bytes() const { return tag_ >= Tag::Text; }

  [[nodiscard]] std::int64_t integer() const { return integer_; }
  [[nodiscard]] double real() const { return real_; }
  [[nodiscard]] std::string_view bytes() const { return {data_, size_}; }
  // Of the text or blob; 0 for the others.
  [[nodiscard]] size_t size() const { return size_; }

 private:
  Tag tag_ = Tag::Null;
  std::uint32_t size_ = 0;
  union {
    std::int64_t integer_ = 0;
    double real_;
    const char* data_;
  };
};

using Row = std::span<const Value>;

}  // namespace syncline
