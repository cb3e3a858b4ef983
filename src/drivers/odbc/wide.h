#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/batch.h"
#include "drivers/odbc/library.h"

// UTF-16, as the driver manager takes and gives text.

namespace syncline::odbc {

class Wide {
 public:
  explicit Wide(std::string_view utf8);

  // It ends with a NUL. An empty one is null, which stands for any name.
  SQLWCHAR* get() { return units_.empty() ? nullptr : reinterpret_cast<SQLWCHAR*>(units_.data()); }

 private:
  std::u16string units_;
};

// Empty unless the bytes are UTF-16.
std::optional<std::string_view> to_utf8(std::string_view bytes, Arena& arena);
// Empty for the same.
std::string to_utf8(std::string_view bytes);

}  // namespace syncline::odbc
