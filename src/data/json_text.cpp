#include "data/json_text.h"

#include <cmath>
#include <cstring>
#include <utility>

#include "base/strings.h"
#include "data/decimal.h"
#include "data/text_form.h"

namespace syncline {

namespace {

// Passes over eight bytes at a time, as long as none needs an escape.
const char* skip_plain(const char* at, const char* end) {
  constexpr std::uint64_t kOnes = 0x0101010101010101U;
  const auto below = [](std::uint64_t word, std::uint64_t limit) { return (word - kOnes * limit) & ~word; };
  for (std::uint64_t word = 0; end - at >= 8; at += 8) {
    std::memcpy(&word, at, sizeof word);
    if (((below(word, ' ') | below(word ^ (kOnes * '"'), 1) | below(word ^ (kOnes * '\\'), 1)) & (kOnes << 7U)) != 0)
      break;
  }
  return at;
}

}  // namespace

void append_json_string(Buffer& out, std::string_view text) {
  out.append('"');
  const auto is_special = [](char c) { return static_cast<unsigned char>(c) < ' ' || c == '"' || c == '\\'; };
  for (const char* at = text.begin();; ++at) {
    const char* special = std::find_if(skip_plain(at, text.end()), text.end(), is_special);
    out.append({std::exchange(at, special), special});
    if (at == text.end()) break;
    if (const size_t known = std::string_view("\"\\\n\r\t").find(*at); known != std::string_view::npos) {
      out.append('\\');
      out.append("\"\\nrt"[known]);
    } else {
      out.append("\\u00");
      out.end_at(write_hex(out.room(2), *at));
    }
  }
  out.append('"');
}

void append_json(Buffer& out, const Value& value, Kind kind, Buffer& scratch) {
  if (value.is_null()) {
    out.append("null");
    return;
  }
  const std::string_view text = text_form(value, kind, scratch);
  const bool is_number = kind == Kind::Integer || (value.is_real() && std::isfinite(value.real())) ||
                         (kind == Kind::Decimal && !Decimal::is_special(text));
  if (is_number || kind == Kind::Boolean) {
    out.append(text);
  } else if (kind == Kind::Json) {  // in valid JSON, a line break is only ever white space
    out.end_at(std::ranges::replace_copy_if(
                   text, out.room(text.size()), [](char c) { return c == '\n' || c == '\r'; }, ' ')
                   .out);
  } else {
    if (value.is_integer() && (kind == Kind::Timestamp || kind == Kind::TimestampTz)) {
      if (const size_t space = text.find(' '); space != std::string_view::npos)
        scratch.room(0)[static_cast<std::ptrdiff_t>(space) - std::ssize(text)] = 'T';
    }
    append_json_string(out, text);
  }
}

}  // namespace syncline
