#include "drivers/sql/type_name.h"

#include "base/strings.h"

namespace syncline::sql {

TypeName::TypeName(std::string_view text) {
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  if (open == std::string_view::npos || close == std::string_view::npos || close < open) {
    words = lowercase(trimmed(text));
    return;
  }
  words = lowercase(trimmed(text.substr(0, open))) + lowercase(text.substr(close + 1));
  for (const std::string_view piece : split(text.substr(open + 1, close - open - 1), ',')) {
    if (const auto number = parse_number<int>(trimmed(piece))) modifiers.push_back(*number);
  }
}

}  // namespace syncline::sql
