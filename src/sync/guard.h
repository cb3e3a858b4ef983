#pragma once

#include <cstdint>
#include <optional>

#include "config/options.h"
#include "data/table.h"

namespace syncline {

// Throws ErrorKind::Held if so many inferred deletes need a person's word.
void check_guard(const std::optional<DeleteLimit>& limit, std::uint64_t live_rows, std::uint64_t deletes,
                 std::uint64_t inserts);

// The same, with the table in the message.
void guard_table(const TableName& table, const std::optional<DeleteLimit>& limit, std::uint64_t live_rows,
                 std::uint64_t deletes, std::uint64_t inserts);

}  // namespace syncline
