#pragma once

#include <string_view>

#include "base/buffer.h"
#include "data/type.h"
#include "data/value.h"

namespace syncline {

// `text` must be UTF-8.
void append_json_string(Buffer& out, std::string_view text);

// On one line. Numbers keep all their digits, and what JSON lacks is a string in its text form, timestamps with a T.
void append_json(Buffer& out, const Value& value, Kind kind, Buffer& scratch);

}  // namespace syncline
