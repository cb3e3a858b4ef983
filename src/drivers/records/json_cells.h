#pragma once

#include <simdjson.h>

#include "drivers/records/records.h"

namespace syncline::records {

// Thrown for a record that is no JSON. It may be caught to go on with the next.
struct Malformed {
  const char* cause;
};

template <class Result>
auto or_malformed(Result&& result) {
  if (result.error() != simdjson::SUCCESS) throw Malformed{"it is not valid JSON"};
  return std::forward<Result>(result).value_unsafe();
}

// Checks a value, and gives it as it is written. The cell points into the document, or for a string with escapes into
// the arena. Throws ErrorKind::Failed beyond kMostNesting.
Cell json_cell(simdjson::ondemand::value value, simdjson::ondemand::document& document, Arena& arena);

}  // namespace syncline::records
