#pragma once

#include <memory>

#include "adapter/adapter.h"
#include "publish/site.h"

namespace syncline::adapter {

// An adapter as a subscriber. The local store plays the part of a site's bookkeeping tables. It keeps no journal beyond
// what is unsent, so a restored publisher cannot be brought back from it.
std::unique_ptr<Site> open_site(Adapter& adapter, Cancellation& cancellation);
// Whether it is one, and shares that structure.
bool subscribes_with(const Adapter& adapter, const std::string& structure);

}  // namespace syncline::adapter
