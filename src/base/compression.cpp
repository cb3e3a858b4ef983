#include "base/compression.h"

#include <zstd.h>

#include "base/error.h"

namespace syncline {
namespace {

size_t checked(size_t result) {
  if (ZSTD_isError(result) != 0) throw Error(ErrorKind::Failed, std::string("zstd: ") + ZSTD_getErrorName(result));
  return result;
}

}  // namespace

std::string compressed(std::string_view bytes) {
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  frame.resize(checked(ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), -1)));
  return frame;
}

std::string decompressed(std::string_view frame, size_t most_bytes) {
  const size_t size = checked(ZSTD_getFrameContentSize(frame.data(), frame.size()));
  if (size > most_bytes) throw Error(ErrorKind::Failed, "a compressed message is larger than its limit");
  std::string bytes(size, '\0');
  checked(ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()));
  return bytes;
}

}  // namespace syncline
