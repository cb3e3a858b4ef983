#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "drivers/records/records.h"

namespace syncline::file {

// Splits CSV into fields. A record ends with LF, CRLF or CR, and a quote inside a field without quotes is text.
class CsvSplitter {
 public:
  enum class Status : std::uint8_t {
    Whole,
    StrayQuote,  // a quoted field has a lone quote. The record has still been split, with that field as it stands
    Unclosed,    // a quoted field does not end, or runs over lines into such a quote
    Incomplete,  // more text is needed
  };

  // The text must be padded as by TextChunks.
  CsvSplitter(std::string_view text, bool is_last, char delimiter, bool skips_spaces)
      : at_(text.begin()), end_(text.end()), is_last_(is_last), delimiter_(delimiter), skips_spaces_(skips_spaces) {}

  // Appends the fields of the next record: Null, Bare, Quoted if they need their quotes, and otherwise Text. After the
  // last two statuses, nothing has moved or been added.
  Status next(std::vector<records::Cell>& cells, Arena& arena);

  [[nodiscard]] bool at_end() const { return at_ >= end_; }
  [[nodiscard]] const char* position() const { return std::min(at_, end_); }
  // Of the last record.
  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::uint64_t lines() const { return lines_; }

 private:
  [[nodiscard]] const char* end_of_field(const char* at) const;
  Status take_quoted(const char*& at, std::vector<records::Cell>& cells, Arena& arena);

  const char* at_;
  const char* end_;
  bool is_last_;
  char delimiter_;
  bool skips_spaces_;
  std::string_view text_;
  std::uint64_t lines_ = 0;
};

}  // namespace syncline::file
