#pragma once

#include "drivers/odbc/connection.h"

namespace syncline::odbc {

// Without the system's own. With `with_keys` it asks about each table in turn.
std::vector<Table> read_catalog(Connection& connection, bool with_keys);

}  // namespace syncline::odbc
