#include "drivers/file/csv_layout.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "drivers/file/csv_guard.h"
#include "drivers/file/csv_splitter.h"
#include "drivers/records/spellings.h"

namespace syncline::file {
namespace {

using records::Cell;
using records::Form;

constexpr size_t kSampleRecords = 100;

bool is_filled(const Cell& cell) { return !trimmed(cell.text()).empty(); }
bool is_typed(const Cell& cell) {
  return records::looks_typed(trimmed(cell.text())) || records::parse_boolean(trimmed(cell.text()));
}

struct Line {
  std::vector<Cell> cells;
  std::string_view text;
  std::uint64_t number = 0;
  std::uint64_t next_number = 0;
  const char* end = nullptr;
  bool follows_gap = false;
  bool is_clean = true;

  [[nodiscard]] size_t filled() const { return std::ranges::count_if(cells, is_filled); }
};

// The first records that are not empty, as one delimiter splits them.
struct Sample {
  char delimiter = ',';
  std::vector<Line> lines;
  bool is_enough = true;
  size_t width = 1;  // the commonest above 1
  size_t score = 0;

  Sample(std::string_view text, bool is_last, char wanted, bool skips_spaces, std::uint64_t number,
         std::uint64_t first_line, Arena& arena)
      : delimiter(wanted) {
    CsvSplitter splitter(text, is_last, delimiter, skips_spaces);
    for (bool gap = false; !splitter.at_end() && lines.size() < kSampleRecords; number += splitter.lines()) {
      Line line{.number = number, .follows_gap = gap};
      const CsvSplitter::Status status = splitter.next(line.cells, arena);
      is_last = is_last || status == CsvSplitter::Status::Unclosed;
      if (status >= CsvSplitter::Status::Unclosed) break;
      gap = line.filled() == 0;
      if (gap || number < first_line) continue;
      std::tie(line.text, line.end, line.next_number) =
          std::tuple(splitter.text(), splitter.position(), number + splitter.lines());
      line.is_clean = status == CsvSplitter::Status::Whole;
      lines.push_back(std::move(line));
    }
    is_enough = is_last || lines.size() == kSampleRecords || (!lines.empty() && text.size() > (size_t{1} << 20U));
    weigh();
  }

 private:
  void weigh() {
    std::map<size_t, size_t> counts;
    for (const Line& line : lines) {
      if (line.cells.size() > 1 && line.is_clean) counts[line.cells.size()] += &line == lines.data() ? 3 : 2;
    }
    for (const auto& [fields, count] : counts) {
      if (count >= score) std::tie(width, score) = std::pair(fields, count);
    }
    // One column, of which a few values hold this character.
    if (!lines.empty() && lines[0].cells.size() == 1 && score < lines.size() && score < 4)
      std::tie(width, score) = std::pair(1, 0);
  }
};

class LayoutFinder {
 public:
  LayoutFinder(std::string_view text, bool is_last, const std::string& name, const Spelling& spelling)
      : whole_(text), text_(text), is_last_(is_last), name_(name), spelling_(spelling) {}

  std::optional<CsvLayout> find(char usual_delimiter) {
    Sample sample = choose_delimiter(usual_delimiter);
    if (!sample.is_enough) return std::nullopt;
    CsvLayout layout{
        .delimiter = sample.delimiter, .data_offset = whole_.size() - text_.size(), .data_line = first_number_};
    if (sample.lines.empty()) return layout;
    const size_t header = spelling_.header_line ? 0 : find_header(sample);
    const std::vector<Cell>& cells = sample.lines[header].cells;
    const auto is_spaced = [](const Cell& cell) { return cell.form() == Form::Bare && cell.text().starts_with(' '); };
    layout.skips_spaces = cells.size() > 1 && std::all_of(cells.begin() + 1, cells.end(), is_spaced);
    if (layout.skips_spaces) sample = take_sample(sample.delimiter, true);
    if (spelling_.header_line == 0) {
      name_columns(std::vector<Cell>(sample.width), sample, 0, layout);
      return layout;
    }
    const Line& line = sample.lines.at(header);
    name_columns(line.cells, sample, header + 1, layout);
    layout.data_offset = line.end - whole_.data();
    layout.data_line = line.next_number;
    if (header > 0)
      layout.note = fmt::format("{}: what stands above line {} was taken for a title", name_, line.number);
    if (line.cells.size() == 1 && layout.delimiter == ',' && !spelling_.delimiter &&
        has_decimal_commas(sample, header + 1))
      layout.delimiter = ';';
    return layout;
  }

 private:
  Sample take_sample(char delimiter, bool skips_spaces = false) {
    return {text_, is_last_, delimiter, skips_spaces, first_number_, spelling_.header_line.value_or(0), arena_};
  }

  Sample choose_delimiter(char usual) {
    std::optional<char> named = spelling_.delimiter;
    if (text_.size() > 5 && text_.starts_with("sep=") && (text_[5] == '\n' || text_[5] == '\r')) {  // as Excel reads it
      named = named.value_or(text_[4]);
      text_.remove_prefix(text_.substr(5).starts_with("\r\n") ? 7 : 6);
      first_number_ = 2;
    }
    Sample best = take_sample(named.value_or(usual));
    // On a tie the rarer character wins, since a comma is also common inside a field.
    for (const char delimiter : named ? std::string_view() : ",|;\t") {
      Sample other = take_sample(delimiter);
      if (other.score > 0 && std::pair(other.score, other.width) >= std::pair(best.score, best.width))
        best = std::move(other);
    }
    const bool is_one_column = !best.lines.empty() && best.lines[0].cells.size() == 1 && spelling_.header_line > 0;
    return is_one_column && !named ? take_sample(usual) : best;
  }

  static bool has_decimal_commas(const Sample& sample, size_t first) {
    Buffer scratch;
    const auto lines = std::span(sample.lines).subspan(first);
    return std::ranges::any_of(lines, [](const Line& line) { return line.cells.size() > 1; }) &&
           std::ranges::all_of(lines, [&](const Line& line) {
             return records::parse_spelled_number(line.text, ',', false, scratch).has_value();
           });
  }

  // Whether some column has a word in this line, and numbers or dates below it.
  static bool stands_out(const Sample& sample, size_t header) {
    const std::vector<Cell>& cells = sample.lines[header].cells;
    for (size_t column = 0; column < cells.size(); ++column) {
      size_t typed = 0;
      size_t filled = 0;
      for (const Line& line : std::span(sample.lines).subspan(header + 1)) {
        if (column >= line.cells.size() || !is_filled(line.cells[column])) continue;
        ++filled;
        typed += is_typed(line.cells[column]) ? 1 : 0;
      }
      if (is_filled(cells[column]) && !is_typed(cells[column]) && 2 * typed > filled) return true;
    }
    return false;
  }

  [[nodiscard]] size_t find_header(const Sample& sample) const {
    const std::vector<Line>& lines = sample.lines;
    const auto is_title = [&](size_t i) {
      const Line& line = lines[i];
      const bool is_sparse = line.filled() == 1 && is_filled(line.cells[0]);
      return sample.width > 1 && (is_sparse || line.cells.size() < sample.width ||
                                  (line.filled() < sample.width && i + 1 < lines.size() && lines[i + 1].follows_gap));
    };
    size_t header = 0;
    while (header < lines.size() && is_title(header)) ++header;
    const auto has_typed = [&](size_t i) { return std::ranges::any_of(lines[i].cells, is_typed); };
    const auto fail = [&](size_t i, std::string_view doubt) {
      throw Error(ErrorKind::Usage,
                  fmt::format("{}, line {}: it may be the header, or {}", name_, lines[i].number, doubt),
                  "Give the header's line with --header-line N, or 0 if there is none.");
    };
    if (header == lines.size() || (header == 1 && has_typed(1) && !stands_out(sample, 1))) header = 0;
    if (has_typed(header) && !stands_out(sample, header)) fail(header, "data");
    if (header > 0 && !stands_out(sample, header)) {
      // With only text below, a header that lacks some headings looks much the same.
      const size_t filled = lines[header - 1].filled();
      const bool is_short = lines[header - 1].cells.size() < sample.width;
      const bool is_clear =
          lines[header].follows_gap ? filled == 1 || is_short : filled == 1 && sample.width > 2 && !is_short;
      if (!is_clear) fail(header - 1, "a title");
    }
    const auto looks_like_header = [&](size_t i) {
      return lines[i].filled() == sample.width && lines[i].text != lines[header].text && !has_typed(i) &&
             stands_out(sample, i);
    };
    for (size_t i = header + 1; i < std::min(lines.size(), header + 10); ++i) {
      const bool is_below_groups = i == header + 1 && lines[header].filled() < sample.width;
      if ((is_below_groups || lines[i].follows_gap) && sample.width > 1 && looks_like_header(i))
        fail(header, fmt::format("stand above the header on line {}", lines[i].number));
    }
    return header;
  }

  // A last column with neither a heading nor a value comes from a delimiter at the end of each line.
  void name_columns(std::vector<Cell> cells, const Sample& sample, size_t first, CsvLayout& layout) const {
    const auto has_last = [&](const Line& line) {
      return line.cells.size() >= cells.size() && is_filled(line.cells[cells.size() - 1]);
    };
    while (cells.size() > 1 && !is_filled(cells.back()) &&
           std::ranges::none_of(std::span(sample.lines).subspan(first), has_last))
      cells.pop_back();
    if (cells.size() > records::kMostColumns)
      throw Error(ErrorKind::Failed, fmt::format("{} has more than {} columns", name_, records::kMostColumns));
    for (const Cell& cell : cells) {
      std::string_view text = cell.form() == Form::Bare ? trimmed(cell.text()) : cell.text();
      layout.headings.emplace_back(cell.text());
      layout.quotes_all = layout.quotes_all || (cell.form() == Form::Text && !needs_quotes_as_heading(text));
      if (text.starts_with(kGuard) && needs_guard_as_heading(text)) text.remove_prefix(1);
      layout.names.emplace_back(text);
    }
    if (first == 0) layout.quotes_all = true;
    std::set<std::string> taken(layout.names.begin(), layout.names.end());
    std::set<std::string> seen;
    for (std::string& name : layout.names) {
      if (!name.empty() && seen.insert(name).second) continue;
      const std::string stem = name.empty() ? fmt::format("c{}", &name - layout.names.data() + 1) : name;
      name = stem;
      for (int count = 2; !taken.insert(name).second; ++count) name = fmt::format("{}_{}", stem, count);
    }
  }

  std::string_view whole_;
  std::string_view text_;  // after any sep= line
  std::uint64_t first_number_ = 1;
  bool is_last_;
  const std::string& name_;
  const Spelling& spelling_;
  Arena arena_;
};

}  // namespace

std::optional<CsvLayout> find_layout(std::string_view text, bool is_last, const std::string& name,
                                     const Spelling& spelling, char usual_delimiter) {
  return LayoutFinder(text, is_last, name, spelling).find(usual_delimiter);
}

}  // namespace syncline::file
