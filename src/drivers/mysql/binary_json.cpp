#include "drivers/mysql/binary_json.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>

#include "base/byte_reader.h"

namespace syncline::mysql {
namespace {

enum JsonType : std::uint8_t {
  SmallObject,
  LargeObject,
  SmallArray,
  LargeArray,
  Literal,
  Int16,
  Uint16,
  Int32,
  Uint32,
  Int64,
  Uint64,
  Real,
  Characters
};

constexpr int kMostNesting = 101;  // the server's own limit

class Printer {
 public:
  Printer(Buffer& out, size_t binary_size) : out_(out), most_bytes_(out.size() + 8 * binary_size + 32) {}

  // NOLINTNEXTLINE(misc-no-recursion): the depth is limited
  bool print(std::uint8_t type, std::string_view bytes, int depth) {
    // Parts that share their bytes could make it grow without end.
    if (depth > kMostNesting || out_.size() > most_bytes_) throw Garbled("its JSON is too deep");
    ByteReader reader(bytes);
    switch (type) {
      case SmallObject:
      case LargeObject:
      case SmallArray:
      case LargeArray: return print_members(type <= LargeObject, (type & 1U) != 0 ? 4 : 2, bytes, depth);
      case Literal: out_.append(std::array{"null", "true", "false"}.at(std::min<size_t>(reader.byte(), 2))); break;
      case Int16: out_.append(std::to_string(static_cast<std::int16_t>(reader.little(2)))); break;
      case Int32: out_.append(std::to_string(static_cast<std::int32_t>(reader.little(4)))); break;
      case Int64: out_.append(std::to_string(static_cast<std::int64_t>(reader.little(8)))); break;
      case Uint16:
      case Uint32:
      case Uint64: out_.append(std::to_string(reader.little(size_t{2} << ((type - Uint16) / 2U)))); break;
      case Real: return print_double(std::bit_cast<double>(reader.little(8)));
      case Characters: print_string(reader.take(length_in(reader))); break;
      default: return false;
    }
    return true;
  }

 private:
  static std::uint64_t length_in(ByteReader& reader) {
    std::uint64_t length = 0;
    for (unsigned shift = 0; shift < 35; shift += 7) {
      const std::uint8_t byte = reader.byte();
      length |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    return length;
  }

  static std::string_view from(std::string_view bytes, std::uint64_t offset) {
    ByteReader reader(bytes);
    reader.take(offset);
    return reader.rest();
  }

  // NOLINTNEXTLINE(misc-no-recursion): the depth is limited
  bool print_members(bool is_object, size_t width, std::string_view bytes, int depth) {
    ByteReader header(bytes);
    const std::uint64_t count = header.little(width);
    header.little(width);
    ByteReader keys(header.take(is_object ? count * (width + 2) : 0));
    out_.append(is_object ? '{' : '[');
    for (std::uint64_t i = 0; i < count; ++i) {
      if (i > 0) out_.append(", ");
      if (is_object) {
        ByteReader key(from(bytes, keys.little(width)));
        print_string(key.take(keys.little(2)));
        out_.append(": ");
      }
      const std::uint8_t type = header.byte();
      const std::string_view entry = header.take(width);
      const bool is_inline = type >= Literal && type <= (width == 4 ? Uint32 : Uint16);
      if (!print(type, is_inline ? entry : from(bytes, ByteReader(entry).little(width)), depth + 1)) return false;
    }
    out_.append(is_object ? '}' : ']');
    return true;
  }

  bool print_double(double number) {
    const bool has_no_exponent = std::abs(number) >= 1e-3 && std::abs(number) < 1e14;
    if (number != 0 && !has_no_exponent) return false;
    const std::string text = fmt::format("{}", number);
    out_.append(text);
    if (text.find('.') == std::string::npos) out_.append(".0");
    return true;
  }

  void print_string(std::string_view text) {
    constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
    out_.append('"');
    for (const char c : text) {
      if (static_cast<unsigned char>(c) >= 0x20 && c != '"' && c != '\\') {
        out_.append(c);
      } else if (const size_t place = kEscaped.find(c); place != std::string_view::npos) {
        out_.append('\\');
        out_.append("\"\\bfnrt"[place]);
      } else {
        out_.append(fmt::format("\\u{:04x}", static_cast<int>(c)));
      }
    }
    out_.append('"');
  }

  Buffer& out_;
  size_t most_bytes_;
};

}  // namespace

bool append_json_text(Buffer& out, std::string_view binary) {
  return !binary.empty() && Printer(out, binary.size()).print(binary[0], binary.substr(1), 0);
}

}  // namespace syncline::mysql
