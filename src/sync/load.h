#pragma once

#include <vector>

#include "compare/slices.h"
#include "sync/table_target.h"

namespace syncline {

// Copies rows of which the target has none, on the bulk path: those in `slices`, or with null the whole table. Reading
// and writing overlap, and a large table is committed in steps. It leaves the table's transaction open, and gives the
// counts of what that still holds. If `last_read`, it gives the source back as soon as the read has ended.
Counts load_rows(const Context& context, Pool<Source>::Lease& source, TableTarget& table, const Mapping& mapping,
                 const std::vector<Slice>* slices, bool last_read);

}  // namespace syncline
