#pragma once

#include <string_view>

#include "base/buffer.h"
#include "data/type.h"
#include "data/value.h"

namespace syncline {

// A value that is not NULL as lossless text: ISO dates, the shortest exact form of a double, and a blob as \x and
// hex digits. The result lies in the value's own bytes or in `scratch`, which is cleared first.
std::string_view text_form(const Value& value, Kind kind, Buffer& scratch);

inline std::string_view text_form(const Value& value, const Type& type, Buffer& scratch) {
  return text_form(value, type.loose ? Kind::Any : type.kind, scratch);
}

}  // namespace syncline
