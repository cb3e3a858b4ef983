#pragma once

#include <string>
#include <vector>

#include "drivers/mysql/connection.h"

namespace syncline::mysql {

// A view names its columns in text, and breaks if one is renamed. Gives an ALTER VIEW for each view that uses this
// column, so that it uses `new_name`.
std::vector<std::string> redirect_views(Connection& connection, const TableName& table, const std::string& column,
                                        const std::string& new_name);

}  // namespace syncline::mysql
