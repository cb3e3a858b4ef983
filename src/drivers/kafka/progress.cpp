#include "drivers/kafka/progress.h"

#include <fmt/core.h>

#include "base/strings.h"
#include "data/row_codec.h"

namespace syncline::kafka {
namespace {

constexpr auto kRemedy =
    "To go on with the messages that are there, run once with --reload. Then have the topic's writer send all rows "
    "again, and check the copy with syncline verify against its database.";

[[noreturn]] void blame_new_topic(const Place& place) {
  throw Error(ErrorKind::Failed,
              fmt::format("partition {} of {} no longer has the messages that were read from it, as when a topic is "
                          "deleted and made again",
                          place.partition, place.topic),
              kRemedy);
}

}  // namespace

Progress::Progress(const Place& place, const std::string& position, std::int64_t first, std::int64_t end,
                   bool accepts_loss) {
  if (const std::vector<std::string_view> parts = split(position, ' '); parts.size() == 3) {
    next_ = parse_number<std::int64_t>(parts[0]).value_or(0);
    last_ = parse_number<std::int64_t>(parts[1]).value_or(-1);
    last_hash_ = parse_number<std::uint64_t>(parts[2]).value_or(0);
  } else if (accepts_loss) {
    next_ = first;
  }
  if (next_ > end) blame_new_topic(place);
  if (next_ < first) {
    throw Error(ErrorKind::Failed,
                fmt::format("retention has removed offsets {} to {} of partition {} of {} before they were read", next_,
                            first - 1, place.partition, place.topic),
                kRemedy);
  }
  start_ = last_ >= first ? last_ : next_;
}

bool Progress::advance(const Reader::Message& message) {
  if (message.is_end) {
    next_ = std::max(next_, message.offset);
    return false;
  }
  const std::uint64_t hash = hash_64(message.key.value_or("")) + static_cast<std::uint64_t>(message.unix_ms);
  if (message.offset < next_) {
    if (message.offset != last_ || hash != last_hash_) blame_new_topic(message.place);
    return false;
  }
  last_ = message.offset;
  last_hash_ = hash;
  next_ = last_ + 1;
  return true;
}

std::string Progress::encode() const { return next_ == 0 ? "" : fmt::format("{} {} {}", next_, last_, last_hash_); }

}  // namespace syncline::kafka
