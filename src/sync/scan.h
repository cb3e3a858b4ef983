#pragma once

#include "sync/table_target.h"

namespace syncline {

// Brings one table up to date by the capture mode `scan`. If `last_read`, it may give the source back early.
// Throws NeedsWidening.
void scan_table(const Context& context, Pool<Source>::Lease& source, TableTarget& table, bool last_read);

}  // namespace syncline
