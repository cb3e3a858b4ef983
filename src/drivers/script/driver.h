#pragma once

#include <memory>

#include "connector/source.h"
#include "drivers/records/outlet_target.h"

namespace syncline::script {

std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation);
std::unique_ptr<Target> open_target(const Address& address, Cancellation& cancellation, records::OpenStore open_store);
// Registry::transformed.
std::unique_ptr<Source> transformed(std::unique_ptr<Source> source, Cancellation& cancellation);

}  // namespace syncline::script
