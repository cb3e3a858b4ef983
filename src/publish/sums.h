#pragma once

#include <optional>

#include "data/batch.h"
#include "data/type.h"

namespace syncline {

// `value` + (`to` - `from`), as a column of this type would hold it. NULL in `from` counts as 0. Gives nothing if the
// others are no numbers, or the result does not fit.
std::optional<Value> add_difference(const Value& value, const Value& from, const Value& to, const Type& type,
                                    Arena& arena);

inline bool can_be_summed(const Type& type) {
  return type.kind == Kind::Integer || type.kind == Kind::Decimal || type.kind == Kind::Float || type.kind == Kind::Any;
}

}  // namespace syncline
