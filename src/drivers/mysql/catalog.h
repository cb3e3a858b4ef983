#pragma once

#include <vector>

#include "data/table.h"
#include "drivers/mysql/connection.h"

namespace syncline::mysql {

// The tables of the connection's database, as far as its user may see them.
std::vector<Table> read_catalog(Connection& connection);

// See Source::other_objects.
std::vector<std::string> read_other_objects(Connection& connection);

}  // namespace syncline::mysql
