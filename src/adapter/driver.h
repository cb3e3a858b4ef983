#pragma once

#include <memory>

#include "adapter/adapter.h"
#include "connector/source.h"
#include "drivers/records/outlet_target.h"

namespace syncline::adapter {

std::unique_ptr<Source> open_source(Adapter& adapter, Cancellation& cancellation);
std::unique_ptr<Target> open_target(Adapter& adapter, Cancellation& cancellation, records::OpenStore open_store);

}  // namespace syncline::adapter
