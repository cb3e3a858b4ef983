#pragma once

#include "sync/context.h"
#include "sync/table_target.h"

namespace syncline {

// For `scan`: writes the rows that meet a probe's filter by key, and keeps the digests in step with them. Changes that
// are scattered over all ranges then need no comparison. Gives false, with nothing written, if a row does not fit.
bool write_touched(const Context& context, Source& source, TableTarget& table, const Mapping& mapping,
                   const std::string& filter);

}  // namespace syncline
