#pragma once

#include <string>

#include "drivers/kafka/reader.h"

namespace syncline::kafka {

// How far one partition has been read. It knows its last message again, since a topic that was deleted and filled anew
// has the same offsets.
class Progress {
 public:
  // `position` is empty, or from `encode`. `first` and `end` are the partition's own offsets. Throws if messages are
  // lost, unless it is at the beginning and `accepts_loss`.
  Progress(const Place& place, const std::string& position, std::int64_t first, std::int64_t end, bool accepts_loss);

  [[nodiscard]] std::int64_t start() const { return start_; }
  [[nodiscard]] std::int64_t next() const { return next_; }
  // Gives whether it is a message that has not been read before.
  bool advance(const Reader::Message& message);
  [[nodiscard]] std::string encode() const;

 private:
  std::int64_t start_ = 0;
  std::int64_t next_ = 0;
  std::int64_t last_ = -1;
  std::uint64_t last_hash_ = 0;
};

}  // namespace syncline::kafka
