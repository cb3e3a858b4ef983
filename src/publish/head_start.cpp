#include "publish/head_start.h"

namespace syncline {

HeadStart::HeadStart(std::chrono::milliseconds delay, std::function<Outgoing()> read) {
  const bool at_once = delay.count() == 0;
  result_ = std::async(at_once ? std::launch::deferred : std::launch::async,
                       [delay, due = is_due_.get_future(), read = std::move(read)]() -> std::optional<Outgoing> {
                         if (due.wait_for(delay) == std::future_status::ready) return std::nullopt;
                         return read();
                       });
  if (at_once) result_.wait();
}

std::optional<Outgoing> HeadStart::take() noexcept {
  if (!result_.valid()) return std::nullopt;
  try {
    is_due_.set_value();
    return result_.get();
  } catch (...) {
    return std::nullopt;
  }
}

}  // namespace syncline
