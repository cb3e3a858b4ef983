#include "sync/guard.h"

#include <fmt/core.h>

#include "base/error.h"

namespace syncline {

void check_guard(const std::optional<DeleteLimit>& limit, std::uint64_t live_rows, std::uint64_t deletes,
                 std::uint64_t inserts) {
  const std::uint64_t shrink = deletes - std::min(deletes, inserts);
  bool held = shrink > 1000 && 2 * shrink > live_rows;
  if (limit) {
    held = static_cast<double>(deletes) >
           (limit->percent ? limit->amount * static_cast<double>(live_rows) / 100 : limit->amount);
  }
  if (held) {
    throw Error(ErrorKind::Held,
                fmt::format("{} of its {} rows have left the source, so it was not changed", deletes, live_rows),
                "If that is right, run the command again with --max-delete 100%.");
  }
}

void guard_table(const TableName& table, const std::optional<DeleteLimit>& limit, std::uint64_t live_rows,
                 std::uint64_t deletes, std::uint64_t inserts) {
  try {
    check_guard(limit, live_rows, deletes, inserts);
  } catch (const Error& error) {
    throw Error(error.kind(),
                fmt::format("{} of the {} rows of {} have gone on one side, so nothing more was exchanged", deletes,
                            live_rows, table.display()),
                error.hint());
  }
}

}  // namespace syncline
