#include "server/visits.h"

namespace syncline::server {

void Visits::make(const std::function<void(const Environment&)>& work) {
  if (!places_.try_acquire_for(std::chrono::seconds(10)))
    throw Error(ErrorKind::Transient, "too many calls are waiting for a database", "Try again.");
  const std::shared_ptr<void> place(this, [this](void* /*self*/) { places_.release(); });
  work({drivers_, stop_, silence_});
}

}  // namespace syncline::server
