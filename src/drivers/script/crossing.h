#pragma once

#include <string>
#include <vector>

#include "data/batch.h"
#include "data/table.h"
#include "drivers/records/records.h"

// Rows cross to and from a script as a JSON array of arrays. A value that JSON cannot tell apart is [tag, text].

namespace syncline::script {

// Throws for text that is not UTF-8, which a script could not hold.
std::string rows_for_script(Rows rows, const std::vector<Column>& columns);

// Adds the rows to records that have their names and bytes. `remarks` are by the rows' places, and `first_number` is
// that of the first for messages.
void add_rows_from_script(records::Records& records, std::vector<Batch::Remark> remarks, std::uint64_t first_number);

// The number of values in the longest row.
size_t widest_row(const std::string& rows);

}  // namespace syncline::script
