#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "connector/schema.h"
#include "drivers/sql/session.h"

// Reading and writing the parts of a table's definition that the engines spell alike.
namespace syncline::sql {

// `native` is a default as a catalogue shows it, without casts: a number, a quoted string, the time, or an expression.
Default parse_default(std::string_view native);

// The default of `from` for a column of the type `to`, with `native` set; None if it cannot be carried.
// `now` is how the engine gives such a column the present time.
Default carry_default(const Session& session, const Column& from, const Type& to, const std::string& now);

std::string foreign_key_sql(const Session& session, const ForeignKey& key);

// The statement for a change that needs nothing particular to the engine.
std::string common_statement(const Session& session, const Table& table, const SchemaChange& change);

}  // namespace syncline::sql
