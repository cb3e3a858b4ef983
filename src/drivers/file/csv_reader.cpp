#include <fmt/core.h>

#include "base/error.h"
#include "base/strings.h"
#include "drivers/file/csv_guard.h"
#include "drivers/file/csv_layout.h"
#include "drivers/file/csv_splitter.h"
#include "drivers/file/text_readers.h"

namespace syncline::file {
namespace {

using records::Cell;
using records::Form;
using records::Records;
using Status = CsvSplitter::Status;

class CsvParser {
 public:
  CsvParser(std::string name, Spelling spelling, char usual_delimiter)
      : name_(std::move(name)), spelling_(std::move(spelling)), usual_delimiter_(usual_delimiter) {}

  size_t operator()(std::string_view text, bool is_last, std::uint64_t& line, Records& records) {
    size_t offset = 0;
    if (!has_layout_) {
      std::optional<CsvLayout> found = find_layout(text, is_last, name_, spelling_, usual_delimiter_);
      if (!found) return 0;
      layout_ = std::move(*found);
      has_layout_ = true;
      std::tie(offset, line) = std::pair(layout_.data_offset, layout_.data_line);
      if (!layout_.note.empty()) records.notes.push_back(layout_.note);
    }
    records.names = layout_.names;
    records.delimiter = layout_.delimiter;
    CsvSplitter splitter(text.substr(offset), is_last, layout_.delimiter, layout_.skips_spaces);
    for (; !splitter.at_end(); line += splitter.lines()) {
      const size_t first = records.cells.size();
      const Status status = splitter.next(records.cells, records.arena);
      if (status == Status::Incomplete) break;
      // The rows that it has swallowed would count as deleted.
      if (status == Status::Unclosed)
        throw Error(ErrorKind::Failed, fmt::format("{}{}: a quote is opened and never closed", records.origin, line));
      if (!accept(records, first, line, status, splitter.text())) records.cells.resize(first);
    }
    return splitter.position() - text.data();
  }

 private:
  [[nodiscard]] bool is_empty(const Cell& cell) const {
    return cell.form() == Form::Null || (cell.form() == Form::Bare && trimmed(cell.text()).empty()) ||
           (layout_.quotes_all && cell.text().empty());
  }

  void settle_quotes(std::span<Cell> cells) const {
    for (Cell& cell : cells) {
      if (cell.form() <= Form::Bare) continue;
      const std::string_view text = cell.text();
      if (layout_.quotes_all) {
        cell = {text.empty() ? Form::Blank : Form::Bare, text};
      } else if (text.starts_with(kGuard) && (is_formula(text) || is_typed_with_comma(text))) {
        cell = {Form::Text, text.substr(1)};
      }
    }
  }

  // A spreadsheet, and our writer, end such a record otherwise than the lines inside it.
  [[nodiscard]] bool may_be_several(std::string_view text, size_t width) const {
    if (layout_.delimiter != '\t' || spelling_.delimiter || width < 2 || text.find('\n') == std::string_view::npos)
      return false;
    const std::vector<std::string_view> lines = split(text, '\n');
    const bool ends_with_return = *text.end() == '\r';
    return std::ranges::all_of(lines, [&](const std::string_view& line) {
      return std::ranges::count(line, '\t') + 1 == static_cast<std::ptrdiff_t>(width) &&
             (&line == &lines.back() || line.ends_with('\r') == ends_with_return);
    });
  }

  // Gives false for a line that is no record.
  bool accept(Records& records, size_t first, std::uint64_t line, Status status, std::string_view text) const {
    const size_t width = layout_.names.size();
    const std::span<Cell> cells = std::span(records.cells).subspan(first);
    const auto are_empty = [this](std::span<const Cell> some) {
      return std::ranges::all_of(some, [this](const Cell& cell) { return is_empty(cell); });
    };
    if (are_empty(cells)) return false;
    const std::span<Cell> own = cells.first(std::min(width, cells.size()));
    const auto repeats = [this](const Cell& cell, const std::string& heading) {
      return cell.text() == heading && (layout_.quotes_all || cell.form() != Form::Text);
    };
    if (width > 1 && std::ranges::equal(own, layout_.headings, repeats)) {
      if (records.notes.empty())
        records.notes.push_back(fmt::format("{}{}: it repeats the header, and was skipped", records.origin, line));
      return false;
    }
    if (cells[0].form() == Form::Bare && cells[0].text() == kGuard && !layout_.quotes_all &&
        are_empty(cells.subspan(1)))
      cells[0] = {Form::Null, ""};
    settle_quotes(own);
    // Between tabs, a quote is often just text.
    if (status == Status::StrayQuote && layout_.delimiter != '\t') {
      records.add_flaw(line, "a quote inside a quoted field is not doubled", text);
    } else if (may_be_several(text, width)) {
      records.add_flaw(line, "it may be several rows with a quote as text; if it is one, give --delimiter tab", text);
    } else if (cells.size() < width || !are_empty(cells.subspan(width))) {
      records.add_flaw(line, fmt::format("it has {} fields, and the header has {}", cells.size(), width), text);
    }
    records.cells.resize(first + own.size());
    records.end_record(line);
    return true;
  }

  std::string name_;
  Spelling spelling_;
  char usual_delimiter_;
  bool has_layout_ = false;
  CsvLayout layout_;
};

}  // namespace

TextChunks::Parse csv_parser(const std::string& name, const Spelling& spelling, char usual_delimiter) {
  return CsvParser(name, spelling, usual_delimiter);
}

}  // namespace syncline::file
