#include "data/conversion.h"

#include "data/conversion_steps.h"

namespace syncline {

Conversion::Conversion(const Type& from, const Type& to, Origin origin) : context_{.from = from, .to = to} {
  const bool same_type = !from.engine.empty() && from.engine == to.engine && from.native == to.native &&
                         from.kind == to.kind && from.affinity == to.affinity;
  if (same_type && (origin == Origin::Target || !to.binary_numbers)) return;
  const auto add = [this](Step step) {
    if (step != nullptr) steps_.push_back(step);
  };
  if (from.lossy_text) {
    add([](Value& value, Context& /*context*/) {
      return value.is_text() ? nullptr : "its character set does not define one of its bytes";
    });
  }
  if (to.affinity != Affinity::NotLoose) {
    add(storage_class_step(from));
    add(affinity_step(from, to));
    return;
  }
  add(odd_date_step(from, to));
  add(cast_step(from, to));
  add(limit_step(from, to));
}

}  // namespace syncline
