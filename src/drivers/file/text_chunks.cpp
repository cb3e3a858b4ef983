#include "drivers/file/text_chunks.h"

#include <fmt/core.h>

#include "base/error.h"

namespace syncline::file {

bool TextChunks::fill(Buffer& bytes, size_t size) {
  bool is_last = false;
  while (bytes.size() < size && !is_last) {
    const size_t wanted = size - bytes.size() + 16;  // a character is never cut
    char* room = bytes.room(wanted + kPadding);
    const size_t count = input_.read(room, wanted);
    bytes.end_at(room + count);
    is_last = count == 0;
  }
  std::fill_n(bytes.room(kPadding), kPadding, '\n');
  return is_last;
}

void TextChunks::run(const Parse& parse, const records::TakeRecords& take) {
  records::Records records;
  std::string rest;
  std::uint64_t line = 1;
  for (bool is_last = false; !is_last;) {
    records.clear();
    records.origin = name_ + ", line ";
    records.bytes.append(rest);
    const std::uint64_t first_line = line;
    size_t taken = 0;
    for (size_t size = rest.size() + chunk_bytes_; taken == 0 && !is_last;
         size = std::min(2 * size, records::kMostRecordBytes + 2)) {
      if (records.bytes.size() > records::kMostRecordBytes) {
        throw Error(ErrorKind::Failed,
                    fmt::format("{}{}: the record is longer than {} MB", records.origin, line,
                                records::kMostRecordBytes >> 20U),
                    "Look for a quote that is never closed.");
      }
      is_last = fill(records.bytes, size);
      const std::string_view text = records.bytes.view();
      records::check_utf8(is_last ? text : text.substr(0, text.find_last_of("\r\n") + 1), name_, first_line);
      taken = parse(text, is_last, line, records);
    }
    rest = records.bytes.view().substr(taken);
    take(records);
  }
}

}  // namespace syncline::file
