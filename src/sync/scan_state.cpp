#include "sync/scan_state.h"

#include <nlohmann/json.hpp>
#include <numeric>

namespace syncline {

// NOLINTBEGIN(misc-use-internal-linkage): the library finds these by argument-dependent look-up
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Witness, entries, sum)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Tracking, mode, fingerprint, rows, rejects, position, former_receipt,
                                                time, witness, bucketed, weight)
// NOLINTEND(misc-use-internal-linkage)

namespace {

// It is written at every commit, so the ids are steps from one to the next, which are short.
std::string encode_tracked(const ScanState& state) {
  const std::vector<std::int64_t> ids = state.digests.sorted_ids();
  std::vector<std::uint64_t> steps(ids.begin(), ids.end());
  std::adjacent_difference(steps.begin(), steps.end(), steps.begin());
  nlohmann::json json = state.tracking;
  json.update({{"trusted", state.trusted}, {"shift", state.digests.shift()}, {"unsettled", steps}});
  return 'T' + json.dump();
}

ScanState decode_tracked(std::string_view text) {
  try {
    const nlohmann::json json = nlohmann::json::parse(text);
    ScanState state{.loaded = true,
                    .trusted = json.at("trusted"),
                    .digests = RangeDigests(std::clamp(json.at("shift").get<int>(), 0, 62)),
                    .tracking = json};
    const int shift = state.digests.shift();
    std::uint64_t id = 0;
    for (const std::uint64_t step : json.at("unsettled"))
      state.digests.unsettle(static_cast<std::int64_t>((id += step) << shift));
    return state;
  } catch (const nlohmann::json::exception&) {
    return {.trusted = false};
  }
}

}  // namespace

void ScanState::take_in_lanes(const std::vector<StoredStream>& streams) {
  for (const StoredStream& lane : streams) {
    if (lane.part == 0 || lane.checkpoint.empty()) continue;
    const ScanState written = decode(lane.checkpoint);
    digests.merge(written.digests);
    trusted = trusted && written.trusted;
  }
}

std::string ScanState::encode() const {
  if (is_tracked()) return encode_tracked(*this);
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
  if (bytes.starts_with('T')) return decode_tracked(bytes.substr(1));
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
