#include "drivers/file/csv_splitter.h"

#include <bit>
#include <cstring>

namespace syncline::file {

using records::Cell;
using records::Form;

// Eight bytes at a time. The padding stops it at the end.
const char* CsvSplitter::end_of_field(const char* at) const {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t kOnes = 0x0101010101010101U;
  for (;; at += sizeof(std::uint64_t)) {
    std::uint64_t word = 0;
    std::memcpy(&word, at, sizeof word);
    const auto matches = [word](char wanted) {
      const std::uint64_t differences = word ^ (kOnes * static_cast<unsigned char>(wanted));
      return (differences - kOnes) & ~differences;
    };
    if (const std::uint64_t found = (matches(delimiter_) | matches('\n') | matches('\r')) & (kOnes << 7U); found != 0)
      return at + std::countr_zero(found) / 8;
  }
}

CsvSplitter::Status CsvSplitter::take_quoted(const char*& at, std::vector<Cell>& cells, Arena& arena) {
  const char* start = at + 1;
  const char* close = start;
  size_t doubled = 0;
  for (;; close += 2, ++doubled) {
    close = static_cast<const char*>(std::memchr(close, '"', end_ - close));
    if (close == nullptr) return is_last_ ? Status::Unclosed : Status::Incomplete;
    if (close[1] != '"') break;
  }
  std::string_view text(start, close);
  const bool has_separator = end_of_field(start) < close;
  const auto breaks = static_cast<std::uint64_t>(has_separator ? std::ranges::count(text, '\n') : 0);
  const char* after = close + 1;
  while (*after == ' ' && delimiter_ != ' ') ++after;
  if (*after != delimiter_ && *after != '\n' && *after != '\r') {
    if (has_separator && text.find_first_of("\r\n") != std::string_view::npos) return Status::Unclosed;
    after = end_of_field(at);
    cells.emplace_back(Form::Bare, std::string_view(std::exchange(at, after), after));
    return Status::StrayQuote;
  }
  if (doubled > 0) {
    char* out = arena.allocate(text.size() - doubled);
    text = {out, text.size() - doubled};
    for (const char* in = start; in < close; in += *in == '"' ? 2 : 1) *out++ = *in;
  }
  const bool needs_quotes = has_separator || doubled > 0 || text.starts_with(' ') || text.ends_with(' ');
  cells.emplace_back(needs_quotes ? Form::Quoted : Form::Text, text);
  lines_ += breaks;
  at = after;
  return Status::Whole;
}

[[gnu::flatten]] CsvSplitter::Status CsvSplitter::next(std::vector<Cell>& cells, Arena& arena) {
  const size_t first = cells.size();
  const auto give_up = [&](Status status) {
    cells.resize(first);
    return status;
  };
  Status status = Status::Whole;
  lines_ = 1;
  const char* at = at_;
  for (;; ++at) {
    while (skips_spaces_ && *at == ' ') ++at;
    if (*at != '"') {
      const char* end = end_of_field(at);
      cells.emplace_back(end == at ? Form::Null : Form::Bare, std::string_view(at, end));
      at = end;
    } else if (const Status quoted = take_quoted(at, cells, arena); quoted >= Status::Unclosed) {
      return give_up(quoted);
    } else {
      status = std::max(status, quoted);
    }
    if (*at != delimiter_) break;
    if (cells.size() - first > 2 * records::kMostColumns) cells.pop_back();  // it is ragged all the same
  }
  if (!is_last_ && at + (*at == '\r' ? 1 : 0) >= end_) return give_up(Status::Incomplete);
  text_ = {at_, at};
  at_ = at + (at[0] == '\r' && at[1] == '\n' ? 2 : 1);
  return status;
}

}  // namespace syncline::file
