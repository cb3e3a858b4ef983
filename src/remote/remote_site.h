#pragma once

#include <memory>

#include "remote/wire.h"

namespace syncline::remote {

// A subscriber at the other end of a line. A call whose link breaks is sent again for a while, and the cycle goes on
// from there.
std::unique_ptr<Site> open_site(std::shared_ptr<Line> line, bool may_be_new, Cancellation& cancellation);

}  // namespace syncline::remote
