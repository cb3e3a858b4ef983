#pragma once

#include <string>
#include <vector>

#include "data/table.h"
#include "drivers/mysql/connection.h"

namespace syncline::mysql {

// A key as the history holds it: its cells between commas, with text and bytes in hex. That is the same whatever the
// writer's character set and time zone.

bool can_record(const Column& column);
// `row` is NEW or OLD.
std::string key_record(const Connection& connection, const std::vector<Column>& key, std::string_view row);
// A select list that takes the column `row_key` apart again.
std::string key_cells(const Connection& connection, const std::vector<Column>& key);

}  // namespace syncline::mysql
