#pragma once

#include "data/conversion.h"

// The steps that a Conversion is made of. Each function gives null where there is nothing to do.
namespace syncline {

// Into a typed column: deal with dates that are not in the calendar, change the kind, then check the column's limits.
Conversion::Step odd_date_step(const Type& from, const Type& to);
Conversion::Step cast_step(const Type& from, const Type& to);
Conversion::Step limit_step(const Type& from, const Type& to);

// Into a loose column: become an integer, real, text or blob, then change as the column would change that.
Conversion::Step storage_class_step(const Type& from);
Conversion::Step affinity_step(const Type& from, const Type& to);

// Replaces a value with its text form.
const char* cast_to_text(Value& value, Conversion::Context& context);

}  // namespace syncline
