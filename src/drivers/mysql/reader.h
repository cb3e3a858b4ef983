#pragma once

#include <string>

#include "connector/read.h"
#include "drivers/mysql/connection.h"

namespace syncline::mysql {

// Streams by a prepared statement, whose binary rows carry numbers and times exactly and cost the server least.
void read_rows(Connection& connection, const ReadRequest& request, const BatchSink& sink);

// A row has no address here, so its locator is a hash of all its columns, which its copies share.
std::string locator_expression(const Connection& connection, const Table& table);

}  // namespace syncline::mysql
