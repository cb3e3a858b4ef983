#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "publish/layout.h"
#include "publish/site.h"

// How the bookkeeping spells what both sides store. A member that is absent takes its default.

template <class Inner>
struct nlohmann::adl_serializer<std::optional<Inner>> {
  static void to_json(json& out, const std::optional<Inner>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<Inner>& value) {
    value.reset();
    if (Inner inner{}; !in.is_null()) value = in.get_to(inner);
  }
};

namespace syncline {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableName, schema, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Field, name, kind, loose, native)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mark, serial, token)

// Only ASCII, which a database of any encoding holds.
inline std::string stored_text(const nlohmann::json& json) {
  return json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace syncline
