#include "base/json.h"

#include "base/error.h"

namespace syncline {

void check_nesting(std::string_view json) {
  int depth = 0;
  bool is_in_string = false;
  for (size_t at = 0; at < json.size(); ++at) {
    const char c = json[at];
    if (is_in_string && c == '\\') ++at;
    if (c == '"') is_in_string = !is_in_string;
    if (is_in_string) continue;
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && ++depth > kMostJsonNesting)
      throw Error(ErrorKind::Usage, "its JSON is nested more than " + std::to_string(kMostJsonNesting) + " deep");
  }
}

Json parse_json(std::string_view text) {
  check_nesting(text);
  // An ordered object finds each member by a search, which is too slow for one that a stranger has made large.
  const nlohmann::json sorted = nlohmann::json::parse(text, nullptr, false);
  if (sorted.is_discarded()) throw Error(ErrorKind::Usage, "it is not valid JSON");
  return Json(sorted);  // NOLINT(modernize-return-braced-init-list): braces would make an array of it
}

}  // namespace syncline
