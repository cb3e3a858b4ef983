#pragma once

#include <memory>
#include <string>

#include "base/file.h"

namespace syncline::records {

// Bytes in order.
class Input {
 public:
  virtual ~Input() = default;
  // Gives 0 only at the end.
  virtual size_t read(char* out, size_t size) = 0;
};

// The text of a regular file from its start, unpacked if it is gzip or zstd, without a byte-order mark, and turned into
// UTF-8 from the mark's encoding or else from `encoding`. UTF-8 itself is not checked. The file must outlive it.
std::unique_ptr<Input> open_text(const File& file, const std::string& name, const std::string& encoding);

// All of that at once.
std::string read_text(const File& file, const std::string& name, const std::string& encoding);

// The file itself if it can be read again, and otherwise a copy of all that it gives.
File rereadable(File file);

// Throws unless the text is UTF-8. It starts on this line.
void check_utf8(std::string_view text, const std::string& name, std::uint64_t line);

}  // namespace syncline::records
