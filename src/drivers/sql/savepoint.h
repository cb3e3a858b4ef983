#pragma once

#include <cstdint>
#include <functional>

#include "connector/target.h"
#include "drivers/sql/session.h"

namespace syncline::sql {

// Does `work` inside the open transaction, and undoes only that if it fails.
void in_savepoint(Session& session, const std::function<void()>& work);

// Target::write, around the engine's own way to change rows, which gives the number that it matched. A trigger or rule
// in the target can swallow a row without an error, and that must not pass as success.
void write_exactly(Session& session, Operation operation, Rows rows, const std::function<std::uint64_t()>& change);

bool holds_rows(Session& session, const Table& table);

}  // namespace syncline::sql
