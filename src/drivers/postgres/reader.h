#pragma once

#include <string>

#include "connector/cursors.h"
#include "connector/read.h"
#include "drivers/postgres/connection.h"
#include "drivers/sql/cursors.h"

namespace syncline::postgres {

// The table as it stands after FROM, without the tables that inherit from it.
std::string from_clause(const Connection& connection, const Table& table);

// Reads by binary COPY. Needs a transaction.
void read_rows(Connection& connection, const ReadRequest& request, const BatchSink& sink);

// The same, of all rows of a derived table.
void read_derived(Connection& connection, const std::vector<Column>& columns, const std::string& from,
                  size_t batch_bytes, const BatchSink& sink);

sql::CensusSql census_sql(const Connection& connection, const CensusRequest& request);

// In a Source's snapshot: does `work`, and then gives up the locks and settings that it took, also if it fails.
// Each of its statements follows `before`.
void in_passing(Connection& connection, const std::string& before, const std::function<void()>& work);
constexpr auto kStartPassing = "SAVEPOINT reading";

// A locator is a row's table and its place in it.
constexpr std::string_view kLocator = "concat(tableoid, ' ', ctid)";

}  // namespace syncline::postgres
