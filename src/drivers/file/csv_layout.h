#pragma once

#include <string>
#include <vector>

#include "config/options.h"

namespace syncline::file {

// How a CSV file is laid out.
struct CsvLayout {
  char delimiter = ',';
  bool skips_spaces = false;  // after a delimiter
  bool quotes_all = false;    // so quotes say nothing about a value's type
  std::vector<std::string> names;
  std::vector<std::string> headings;  // as they are written
  size_t data_offset = 0;
  std::uint64_t data_line = 1;
  std::string note;
};

// From the start of the text, padded as by TextChunks. Gives nothing if it needs more. Throws ErrorKind::Usage where it
// cannot tell which line is the header.
std::optional<CsvLayout> find_layout(std::string_view text, bool is_last, const std::string& name,
                                     const Spelling& spelling, char usual_delimiter);

}  // namespace syncline::file
