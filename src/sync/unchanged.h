#pragma once

#include "sync/table_target.h"

// Completes the rows of an incremental read that have Batch::Remark::unchanged cells. One that cannot be completed
// keeps its cause, and so becomes a reject.
namespace syncline {

// From the row before it with the same key.
void inherit_unchanged(Batch& batch, size_t earlier, size_t row);

// From the target's rows. No key comes twice.
void fill_unchanged(const Context& context, TableTarget& table, const Mapping& mapping, Batch& batch);

}  // namespace syncline
