#pragma once

#include <string>

#include "connector/read.h"
#include "drivers/mysql/connection.h"
#include "drivers/sql/cursors.h"

namespace syncline::mysql {

// Streams by a prepared statement, whose binary rows carry numbers and times exactly and cost the server least.
void read_rows(Connection& connection, const ReadRequest& request, const BatchSink& sink);

void read_select(Connection& connection, const std::string& select, const std::vector<Column>& columns,
                 size_t batch_bytes, const BatchSink& sink);

sql::CensusSql census_sql(const Connection& connection, const CensusRequest& request);

// In a Source: frees the tables' metadata locks and keeps the snapshot. An ALTER that waited for one would hold up
// every writer.
constexpr auto kUnlock = "ROLLBACK TO SAVEPOINT reading";

// A row has no address here, so its locator is a hash of all its columns, which its copies share.
std::string locator_expression(const Connection& connection, const Table& table);

}  // namespace syncline::mysql
