#pragma once

#include "data/type.h"

namespace syncline {

// Of two types of one engine.
bool is_same_type(const Type& a, const Type& b);

// Whether `wide` holds every value of `narrow` unchanged, so that the engine can convert a column by itself.
bool holds_all(const Type& wide, const Type& narrow);

}  // namespace syncline
