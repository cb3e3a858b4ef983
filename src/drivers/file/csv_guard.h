#pragma once

#include <string_view>

// An apostrophe before a field makes a spreadsheet take it as text. The writer adds one and the reader takes it away,
// both by these rules. They look past any apostrophes that the text has, so nothing is ambiguous.

namespace syncline::file {

// Alone in the first field of a row, it tells a row of NULLs from an empty line.
constexpr std::string_view kGuard = "'";

bool is_formula(std::string_view text);
// Such as 1,234, which needs its quotes anyway, so that they do not show it to be text.
bool is_typed_with_comma(std::string_view text);
// Without a guard, the line would look like data.
bool needs_guard_as_heading(std::string_view text);
// Also for a character that could be taken for the delimiter.
bool needs_quotes_as_heading(std::string_view text);

}  // namespace syncline::file
