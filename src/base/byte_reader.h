#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace syncline {

// Bytes from elsewhere are not what their format says.
class Garbled : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Takes bytes from the front. Past the end it throws Garbled.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) throw Garbled("it is cut short");
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }
  std::uint8_t byte() { return static_cast<std::uint8_t>(take(1)[0]); }
  // Of up to 8 bytes.
  std::uint64_t big(size_t size) {
    std::uint64_t number = 0;
    for (const char c : take(size)) number = number << 8U | static_cast<std::uint8_t>(c);
    return number;
  }
  std::uint64_t little(size_t size) {
    const std::string_view bytes = take(size);
    std::uint64_t number = 0;
    for (size_t i = size; i-- > 0;) number = number << 8U | static_cast<std::uint8_t>(bytes[i]);
    return number;
  }
  // And moves past it.
  std::string_view up_to_nul() {
    const std::string_view text = take(rest_.find('\0'));
    rest_.remove_prefix(1);
    return text;
  }

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool is_done() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

}  // namespace syncline
