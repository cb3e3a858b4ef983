#pragma once

#include "drivers/kafka/field.h"
#include "drivers/records/json_cells.h"

namespace syncline::kafka {

// For a field of `schema_of`. Throws ErrorKind::Refused for a value that it cannot spell.
void append_value(Buffer& out, const Field& field, const Value& value, Buffer& scratch);

// Gives a value of the field's type, or for a date or time that is none, its text. Throws records::Malformed.
Value read_value(const Field& field, simdjson::ondemand::value json, Arena& arena);

}  // namespace syncline::kafka
