#include "drivers/mysql/feed.h"

#include <fmt/format.h>
#include <mysqld_error.h>

#include "base/error.h"
#include "base/strings.h"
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

std::int64_t MysqlFeed::clock() {
  return std::stoll(connection_.query("SELECT TIMESTAMPDIFF(MICROSECOND, '2000-01-01', UTC_TIMESTAMP(6))").at(0)[0]);
}

// If the ids are too many, they are delivered twice.
std::string MysqlFeed::position() {
  constexpr size_t kMostStretches = 500;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> stretches;
  for (const sql::TextRow& row : connection_.query("SELECT id FROM _syncline_queue ORDER BY id LIMIT 20000")) {
    const std::uint64_t id = std::stoull(row[0]);
    if (!stretches.empty() && stretches.back().second + 1 == id) {
      stretches.back().second = id;
    } else if (stretches.size() < kMostStretches) {
      stretches.emplace_back(id, id);
    }
  }
  return connection_.query("SELECT serial FROM _syncline_capture").at(0)[0] + ":" +
         sql::joined(stretches, ",",
                     [](const auto& stretch) { return fmt::format("{}-{}", stretch.first, stretch.second); });
}

std::string MysqlFeed::select(const std::string& list, const std::string& condition, const std::string& from,
                              const std::string& to) const {
  const auto early = [](const std::string& position) {
    std::string ids = "(1 = 0";
    for (const std::string_view stretch : split(std::string_view(position).substr(position.find(':') + 1), ',')) {
      const auto end = [&](std::string_view digits) { return parse_number<std::uint64_t>(digits).value_or(0); };
      ids += fmt::format(" OR id BETWEEN {} AND {}", end(stretch.substr(0, stretch.find('-'))),
                         end(stretch.substr(stretch.find('-') + 1)));
    }
    return ids + ")";
  };
  const std::string start = fmt::format("{} AND NOT {}", condition, early(from));
  return fmt::format(
      "SELECT {0} FROM _syncline_changes WHERE {1} AND {2}{3} UNION ALL SELECT {0} FROM _syncline_queue WHERE {1}{4}",
      list, start, between(from, ""), to.empty() ? "" : fmt::format(" AND ({} OR {})", before(to), early(to)),
      to.empty() ? "" : " AND " + early(to));
}

std::string MysqlFeed::entries(const std::string& tags, const std::string& from, const std::string& to) const {
  return select("tag, operation, 1 AS size, MICROSECOND(changed_at) AS moment", fmt::format("tag IN ({})", tags), from,
                to);
}

void MysqlFeed::read_keys(const Watch& watch, const KeyRequest& request, const BatchSink& sink) {
  const std::string cells =
      key_cells(connection_, watch.key) +
      (request.with_details ? ", TIMESTAMPDIFF(MICROSECOND, '2000-01-01', changed_at), COALESCE(origin, 0)" : "");
  for (const char* column : {"row_key", "old_key"}) {
    const std::string keys = select(fmt::format("{} AS row_key, changed_at, origin", column),
                                    fmt::format("tag = {} AND {} IS NOT NULL", watch.tag(), column), request.from, "");
    read_select(connection_, fmt::format("SELECT {} FROM ({}) k", cells, keys),
                sql::entry_columns(watch, request.with_details), request.batch_bytes, sink);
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
