#pragma once

#include <cstdint>

#include "connector/target.h"
#include "drivers/postgres/connection.h"

namespace syncline::postgres {

// Gives the number of rows that the operation matched.
std::uint64_t change_rows(Connection& connection, const Destination& destination, Operation operation, Rows rows);

}  // namespace syncline::postgres
