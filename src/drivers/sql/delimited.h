#pragma once

#include <string_view>

#include "base/buffer.h"

namespace syncline::sql {

// A field of the tab-separated format that COPY and LOAD DATA share.
inline void append_escaped(Buffer& out, std::string_view bytes) {
  char* at = out.room(2 * bytes.size());
  for (const char c : bytes) {
    if (static_cast<unsigned char>(c) > '\r' && c != '\\') {
      *at++ = c;
      continue;
    }
    constexpr std::string_view kRaw("\\\t\n\r\0", 5);
    const size_t special = kRaw.find(c);
    if (special != std::string_view::npos) *at++ = '\\';
    *at++ = special == std::string_view::npos ? c : "\\tnr0"[special];
  }
  out.end_at(at);
}

constexpr std::string_view kNullField = "\\N";

}  // namespace syncline::sql
