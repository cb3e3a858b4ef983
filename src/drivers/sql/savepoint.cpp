#include "drivers/sql/savepoint.h"

#include "base/error.h"

namespace syncline::sql {

void in_savepoint(Session& session, const std::function<void()>& work) {
  session.execute("SAVEPOINT syncline");
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Refused && error.kind() != ErrorKind::Failed) throw;
    try {
      session.execute("ROLLBACK TO SAVEPOINT syncline; RELEASE SAVEPOINT syncline");
    } catch (const Error& second) {
      // The transaction is gone, so the caller must not go on as after a refusal.
      const bool lasting = second.kind() == ErrorKind::Failed;
      throw Error(lasting ? ErrorKind::Failed : second.kind(), error.what(), error.hint(), error.code());
    }
    throw;
  }
  session.execute("RELEASE SAVEPOINT syncline");
}

void write_exactly(Session& session, Operation operation, Rows rows, const std::function<std::uint64_t()>& change) {
  in_savepoint(session, [&] {
    // A cascade may have erased a row first.
    if (change() < rows.size() && operation != Operation::Erase) {
      throw Error(ErrorKind::Refused, "the target did not store the row; a trigger or rule may have dropped it");
    }
  });
}

bool holds_rows(Session& session, const Table& table) {
  return !session.query("SELECT 1 FROM " + session.quote_table(table.name) + " LIMIT 1").empty();
}

}  // namespace syncline::sql
