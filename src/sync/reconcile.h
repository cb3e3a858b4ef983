#pragma once

#include <vector>

#include "compare/slices.h"
#include "sync/table_target.h"

namespace syncline {

// Compares the two sides' rows in these slices, writes the differences and renews the slices' digests. The slices must
// hold every unsettled range, because the table's rejects are replaced. It leaves the transaction open, and gives the
// counts of what that holds. Only a first load is committed in steps, so readers see all of a later run or nothing.
Counts reconcile(const Context& context, Source& source, TableTarget& table, const Mapping& mapping,
                 const std::vector<Slice>& slices);

}  // namespace syncline
