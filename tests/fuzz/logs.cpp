#include "decoders.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (size > 0) (bytes[0] % 2 == 0 ? syncline::fuzz::feed_binlog : syncline::fuzz::feed_pgoutput)(bytes.substr(1));
  return 0;
}
