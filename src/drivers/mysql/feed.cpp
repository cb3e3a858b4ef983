#include "drivers/mysql/feed.h"

#include <fmt/format.h>
#include <mysqld_error.h>

#include "base/error.h"
#include "drivers/mysql/keys.h"
#include "drivers/mysql/reader.h"
#include "drivers/sql/clauses.h"

namespace syncline::mysql {

// At this level a read takes no lock, and a delete locks no gap.
void MysqlFeed::write(const std::string& statements) {
  try {
    connection_.execute(fmt::format(
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; START TRANSACTION READ WRITE; {}; COMMIT", statements));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Cancelled && connection_.in_transaction()) connection_.execute("ROLLBACK");
    throw;
  }
}

// The queue's rows are deleted by key, so an open transaction's are never met. The first statement makes sealers take
// turns.
void MysqlFeed::seal() {
  sql::TextRows waiting;
  try {
    waiting = connection_.query("SELECT DISTINCT tag FROM _syncline_queue");
  } catch (const Error& error) {  // the set-up that follows deals with a queue that is missing or forbidden
    if (error.kind() != ErrorKind::Failed && error.code() != std::to_string(ER_NO_SUCH_TABLE)) throw;
  }
  if (waiting.empty()) return;
  const std::string list = sql::joined(waiting, ", ", [](const sql::TextRow& row) { return row[0]; });
  write(fmt::format(
      "UPDATE _syncline_capture SET serial = serial + 1; SELECT serial INTO @syncline_serial FROM _syncline_capture;"
      "INSERT INTO _syncline_changes SELECT @syncline_serial, q.* FROM _syncline_queue q WHERE tag IN ({0});"
      "DELETE q FROM _syncline_changes c STRAIGHT_JOIN _syncline_queue q FORCE INDEX (PRIMARY) ON q.id = c.id"
      " WHERE c.tag IN ({0}) AND c.serial = @syncline_serial",
      list));
}

std::string MysqlFeed::position() { return connection_.query("SELECT serial FROM _syncline_capture").at(0)[0]; }

std::string MysqlFeed::select(const std::string& list, const std::string& condition, const std::string& from,
                              const std::string& to) const {
  std::string sealed =
      fmt::format("SELECT {} FROM _syncline_changes WHERE {} AND {}", list, condition, between(from, to));
  return to.empty() ? fmt::format("{} UNION ALL SELECT {} FROM _syncline_queue WHERE {}", sealed, list, condition)
                    : sealed;
}

std::string MysqlFeed::entries(const std::string& tags, const std::string& from, const std::string& to) const {
  return select("tag, operation, 1 AS size, MICROSECOND(changed_at) AS moment", fmt::format("tag IN ({})", tags), from,
                to);
}

void MysqlFeed::read_keys(const Watch& watch, const std::string& from, size_t batch_bytes, const BatchSink& sink) {
  for (const char* column : {"row_key", "old_key"}) {
    const std::string keys = select(fmt::format("{} AS row_key", column),
                                    fmt::format("tag = {} AND {} IS NOT NULL", watch.tag(), column), from, "");
    read_select(connection_, fmt::format("SELECT {} FROM ({}) k", key_cells(connection_, watch.key), keys), watch.key,
                batch_bytes, sink);
  }
}

// TRUNCATE leaves no entry. But after it every row has one, so a table with more rows than entries was not truncated.
std::optional<std::uint64_t> MysqlFeed::recount(const Watch& watch, const Tally& tally, const std::string& filter) {
  const std::string table = connection_.quote_table(watch.table->name);
  std::optional<std::uint64_t> rows;
  if (tally.cascaded ||
      connection_.query(fmt::format("SELECT 1 FROM {} LIMIT 1 OFFSET {}", table, tally.witness.entries)).empty()) {
    rows = std::stoull(
        connection_.query(fmt::format("SELECT count(*) FROM {} WHERE {}", table, sql::filter_condition(filter)))[0][0]);
  }
  connection_.execute(kUnlock);
  return rows;
}

}  // namespace syncline::mysql
