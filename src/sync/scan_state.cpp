#include "sync/scan_state.h"

namespace syncline {

void ScanState::take_in_lanes(const std::vector<StoredStream>& streams) {
  for (const StoredStream& lane : streams) {
    if (lane.part == 0 || lane.checkpoint.empty()) continue;
    const ScanState written = decode(lane.checkpoint);
    digests.merge(written.digests);
    trusted = trusted && written.trusted;
  }
}

std::string ScanState::encode() const {
  Buffer out;
  out.append('S');
  out.append(loaded ? '\1' : '\0');
  out.append(trusted ? '\1' : '\0');
  out.append(mark);
  out.append('\0');
  digests.encode(out);
  return std::string(out.view());
}

ScanState ScanState::decode(std::string_view bytes) {
  ScanState state;
  const size_t mark_end = bytes.find('\0', 3);
  if (!bytes.starts_with('S') || mark_end == std::string_view::npos ||
      !state.digests.decode(bytes.substr(mark_end + 1))) {
    return {.trusted = false};
  }
  state.loaded = bytes[1] != 0;
  state.trusted = bytes[2] != 0;
  state.mark = bytes.substr(3, mark_end - 3);
  return state;
}

}  // namespace syncline
