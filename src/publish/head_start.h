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
  ~HeadStart() { result(); }
  HeadStart(const HeadStart&) = delete;
  HeadStart& operator=(const HeadStart&) = delete;

  // Waits for a read that has begun, and calls off one that has not. Null if there is none.
  Outgoing* result() noexcept;
  void forget() { result_.reset(); }

 private:
  std::promise<void> is_due_;
  std::future<std::optional<Outgoing>> reading_;
  std::optional<Outgoing> result_;
};

}  // namespace syncline
