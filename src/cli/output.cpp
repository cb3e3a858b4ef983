#include "cli/output.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/strings.h"

namespace syncline::cli {

void print_error(const Error& error, const std::string& subject) {
  std::string hint = error.hint();
  if (hint.empty() && error.kind() == ErrorKind::Contended)
    hint = "Run the command again when the other writer has ended.";
  if (hint.empty() && error.kind() == ErrorKind::Transient) hint = "What was committed is kept. Run the command again.";
  fmt::print(stderr, "syncline: {}{}{}\n", printable(subject), subject.empty() ? "" : ": ", printable(error.what()));
  for (const std::string_view line : split(hint, '\n')) fmt::print(stderr, "  {}\n", printable(line));
}

void print_columns(const std::vector<std::vector<std::string>>& rows, size_t text_columns) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], character_count(printable(row[i])));
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string padding(widths[i] - character_count(cell), ' ');
      line.append(i > 0 ? "  " : "").append(i < text_columns ? cell + padding : padding + cell);
    }
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace syncline::cli
