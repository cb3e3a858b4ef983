#pragma once

#include <string>
#include <vector>

#include "drivers/postgres/connection.h"

namespace syncline::postgres {

// PostgreSQL will not change the type of a column that a view uses. This puts around `statements` those that drop such
// views, and the views on them, and make them again as they were. It all belongs in one transaction.
std::vector<std::string> around_views(Connection& connection, const TableName& table, const std::string& column,
                                      std::vector<std::string> statements);

}  // namespace syncline::postgres
