#pragma once

#include "connector/read.h"
#include "drivers/odbc/connection.h"

namespace syncline::odbc {

// As Source::read.
void read_rows(Connection& connection, const ReadRequest& request, const BatchSink& sink);

}  // namespace syncline::odbc
