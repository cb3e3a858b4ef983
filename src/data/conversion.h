#pragma once

#include <vector>

#include "base/buffer.h"
#include "data/batch.h"
#include "data/type.h"
#include "data/value.h"

namespace syncline {

// Turns the values of one column into exactly what a column of another type would give back after storing them, so
// that a converted row and the target's row can be compared byte for byte. One thread uses it at a time.
class Conversion {
 public:
  // What a step works with. A step changes the value and returns null, or returns why the value does not fit.
  struct Context {
    Type from;
    Type to;
    Buffer scratch;
    Arena* arena = nullptr;

    Value keep_text(std::string_view text) const { return Value::of_text(arena->keep(text)); }
  };
  using Step = const char* (*)(Value&, Context&);

  // Values that come from the target itself need not be able to go in again.
  enum class Origin : std::uint8_t { Elsewhere, Target };

  Conversion(const Type& from, const Type& to, Origin origin = Origin::Elsewhere);

  [[nodiscard]] bool is_identity() const { return steps_.empty(); }

  // Returns null, or leaves `value` alone and returns why it does not fit. New bytes go into `arena`. Only the all-zero
  // date ever becomes NULL.
  const char* apply(Value& value, Arena& arena) {
    context_.arena = &arena;
    Value result = value;
    for (const Step step : steps_) {
      if (result.is_null()) break;
      if (const char* cause = step(result, context_)) return cause;
    }
    value = result;
    return nullptr;
  }

 private:
  Context context_;
  std::vector<Step> steps_;
};

}  // namespace syncline
