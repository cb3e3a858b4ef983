#include "publish/head_start.h"

namespace syncline {

HeadStart::HeadStart(std::chrono::milliseconds delay, std::function<Outgoing()> read) {
  const bool at_once = delay.count() == 0;
  reading_ = std::async(at_once ? std::launch::deferred : std::launch::async,
                        [delay, due = is_due_.get_future(), read = std::move(read)]() -> std::optional<Outgoing> {
                          if (due.wait_for(delay) == std::future_status::ready) return std::nullopt;
                          return read();
                        });
  if (at_once) reading_.wait();
}

Outgoing* HeadStart::result() noexcept {
  try {
    if (reading_.valid()) {
      is_due_.set_value();
      result_ = reading_.get();
    }
  } catch (...) {
    return nullptr;
  }
  return result_ ? &*result_ : nullptr;
}

}  // namespace syncline
