#pragma once

#include <cstdint>

#include "connector/target.h"
#include "drivers/sqlite/connection.h"

namespace syncline::sqlite {

// Gives the number of rows that the operation matched. There is no round trip to save, so nothing is staged.
std::uint64_t change_rows(Connection& connection, const Destination& destination, Operation operation, Rows rows);

}  // namespace syncline::sqlite
