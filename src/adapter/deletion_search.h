#pragma once

#include "adapter/adapter.h"

namespace syncline::adapter {

// Compares counts of known ids with the adapter's countRange, halves the ranges that differ, and puts what has gone
// into the ledger. Throws ErrorKind::Held, and notes nothing, if that is more than the guard allows.
void find_deletions(Adapter& adapter, const Structure& structure, Cancellation& cancellation);

}  // namespace syncline::adapter
