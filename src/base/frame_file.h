#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.h"

namespace syncline {

// Pieces of bytes, compressed in a temporary file. Any thread may read, while none adds.
class FrameFile {
 public:
  // Gives its place.
  std::uint64_t add(std::string_view bytes);
  [[nodiscard]] std::string read(std::uint64_t place) const;

 private:
  File file_ = File::temporary();
  std::uint64_t size_ = 0;
};

}  // namespace syncline
