#pragma once

#include <map>

#include "connector/read.h"
#include "drivers/records/cell_reader.h"

namespace syncline::records {

// Source::read for records, with a reading for each column by its name.
void read_typed(const Scan& scan, const std::map<std::string, Reading>& readings, const ReadRequest& request,
                const BatchSink& sink);

}  // namespace syncline::records
