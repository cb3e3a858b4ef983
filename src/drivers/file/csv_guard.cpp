#include "drivers/file/csv_guard.h"

#include "base/strings.h"
#include "drivers/records/spellings.h"

namespace syncline::file {
namespace {

std::string_view past_guards(std::string_view text) {
  while (text.starts_with(kGuard)) text.remove_prefix(1);
  return text;
}

}  // namespace

bool is_formula(std::string_view text) {
  text = past_guards(text);
  return !text.empty() && std::string_view("=+-@\t\r\n").find(text[0]) != std::string_view::npos;
}

bool is_typed_with_comma(std::string_view text) {
  return text.find(',') != std::string_view::npos && records::looks_typed(past_guards(text));
}

bool needs_guard_as_heading(std::string_view text) {
  return is_formula(text) || records::looks_typed(past_guards(text));
}

bool needs_quotes_as_heading(std::string_view text) {
  return text.find_first_of("\"\r\n,;|\t") != std::string_view::npos || trimmed(text) != text;
}

}  // namespace syncline::file
