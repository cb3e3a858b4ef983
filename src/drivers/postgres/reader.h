#pragma once

#include <string>

#include "connector/read.h"
#include "drivers/postgres/connection.h"

namespace syncline::postgres {

// The table as it stands after FROM, without the tables that inherit from it.
std::string from_clause(const Connection& connection, const Table& table);

// Reads by binary COPY. Needs a transaction.
void read_rows(Connection& connection, const ReadRequest& request, const BatchSink& sink);

// A locator is a row's table and its place in it.
constexpr std::string_view kLocator = "concat(tableoid, ' ', ctid)";

}  // namespace syncline::postgres
