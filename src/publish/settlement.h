#pragma once

#include <cstdint>

#include "publish/publisher.h"

namespace syncline {

// Both change the publisher's row as its application would, and the next cycles carry that everywhere.

// For a conflict that waits: where the two sides contradict each other, `winner` has its way.
void settle_conflict(Publisher& publisher, std::int64_t id, Winner winner);
// For one that a policy has decided: puts back what lost.
void reverse_conflict(Publisher& publisher, std::int64_t id);

}  // namespace syncline
