#pragma once

#include "adapter/adapter.h"

namespace syncline::adapter {

// Answers one of the calls that an adapter can make. Its parameters are a list, or an object by their names.
Json call_helper(Adapter& adapter, const std::string& method, const Json& parameters, Cancellation& cancellation);

}  // namespace syncline::adapter
