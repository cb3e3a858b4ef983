#include "base/frame_file.h"

#include "base/buffer.h"
#include "base/compression.h"

namespace syncline {

std::uint64_t FrameFile::add(std::string_view bytes) {
  const std::string frame = compressed(bytes);
  Buffer out;
  out.append_raw(std::uint64_t{frame.size()});
  out.append(frame);
  file_.write(out.view());
  return std::exchange(size_, size_ + out.size());
}

std::string FrameFile::read(std::uint64_t place) const {
  std::uint64_t size = 0;
  file_.read_at(place, reinterpret_cast<char*>(&size), sizeof size);
  std::string frame(size, '\0');
  file_.read_at(place + sizeof size, frame.data(), frame.size());
  return decompressed(frame);
}

}  // namespace syncline
