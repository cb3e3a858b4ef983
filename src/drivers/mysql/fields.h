#pragma once

#include <string_view>

#include "base/buffer.h"
#include "data/batch.h"
#include "data/type.h"

// Values whose form in MySQL differs from their logical one.
namespace syncline::mysql {

// The bytes that the server takes for a value that is not NULL. They lie in the value or in `scratch`.
std::string_view field_form(const Value& value, const Type& type, Buffer& scratch);

// A value that the server sends as a string of bytes, which already lie in `arena`.
Value value_of_field(std::string_view field, const Type& type, Arena& arena);

struct CalendarDay {
  unsigned year = 0;
  unsigned month = 0;
  unsigned day = 0;
};
// Of a date or a timestamp, which may be in no calendar. `micros` are since midnight.
Value value_of_date(CalendarDay date, std::int64_t micros, const Type& type, Arena& arena);

}  // namespace syncline::mysql
