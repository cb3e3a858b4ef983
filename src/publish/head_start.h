#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <optional>

#include "publish/exporter.h"

namespace syncline {

// Reads an export early, on a thread of its own, if what comes before the export takes longer than `delay`. With no
// delay it reads at once, on this thread. A failure is left for the export itself to meet.
class HeadStart {
 public:
  HeadStart(std::chrono::milliseconds delay, std::function<Outgoing()> read);
  ~HeadStart() { take(); }
  HeadStart(const HeadStart&) = delete;
  HeadStart& operator=(const HeadStart&) = delete;

  // Waits for a read that has begun. Gives it once.
  std::optional<Outgoing> take() noexcept;

 private:
  std::promise<void> is_due_;
  std::future<std::optional<Outgoing>> result_;
};

}  // namespace syncline
