#pragma once

#include <functional>
#include <string>

#include "drivers/records/input.h"
#include "drivers/records/records.h"

namespace syncline::file {

// Hands a text to a parser in chunks that start with a record.
class TextChunks {
 public:
  // So many bytes after a chunk may be read. The first is a line feed.
  static constexpr size_t kPadding = 64;

  TextChunks(records::Input& input, std::string name, size_t chunk_bytes)
      : input_(input), name_(std::move(name)), chunk_bytes_(chunk_bytes) {}

  // Adds the whole records of the text, moves `line` on, and gives the number of bytes that they took. If that is 0 it
  // is called again with more, and with `is_last` it must take all.
  using Parse = std::function<size_t(std::string_view text, bool is_last, std::uint64_t& line, records::Records&)>;
  // Throws for a record over kMostRecordBytes, and for text that is not UTF-8.
  void run(const Parse& parse, const records::TakeRecords& take);

 private:
  // Gives true at the end.
  bool fill(Buffer& bytes, size_t size);

  records::Input& input_;
  std::string name_;
  size_t chunk_bytes_;
};

}  // namespace syncline::file
