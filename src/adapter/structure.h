#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "data/type.h"

namespace syncline::adapter {

// A kind of record, as getStructures describes it. An id is kept as text, whatever its type.
struct Structure {
  struct Field {
    std::string name;
    std::optional<Type> type;
    std::string references;  // the structure whose id it holds
    bool is_read_only = false;
  };

  std::string name;
  std::vector<Field> fields;
  size_t id = 0;  // the place of a field, as the next
  std::optional<size_t> modified;
  bool has_text_ids = true;
  bool assigns_ids = false;

  // Both throw ErrorKind::Usage, or the library's errors.
  static std::vector<Structure> list(const Json& structures);
  [[nodiscard]] std::string id_in(const Json& value) const;

  [[nodiscard]] Json json_of(const std::string& record_id) const;
  [[nodiscard]] std::vector<std::string> field_names() const;
  // Differs if its records are laid out otherwise.
  [[nodiscard]] std::uint64_t layout() const;
};

// A string or a whole number, as text.
std::string id_text(const Json& value);
// Times cross as ISO 8601 with a zone. See data/temporal.h.
std::int64_t time_in(const Json& value);
std::string iso_time(std::int64_t time);

}  // namespace syncline::adapter
