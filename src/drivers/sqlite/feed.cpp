#include "drivers/sqlite/feed.h"

#include <fmt/format.h>

#include "drivers/sql/clauses.h"

namespace syncline::sqlite {

std::string SqliteFeed::position() { return connection_.query("SELECT serial FROM _syncline_capture").at(0)[0]; }

std::int64_t SqliteFeed::clock() {
  return std::stoll(connection_.query(fmt::format("SELECT {} * 1000 - 946684800000000", kMilliseconds)).at(0)[0]);
}

std::string SqliteFeed::entries(const std::string& tags, const std::string& from, const std::string& to) const {
  return fmt::format(
      "SELECT tag, operation, 1 AS size, changed_at % 1000003 AS moment FROM _syncline_changes WHERE tag IN ({}) AND "
      "{} AND part = 0",
      tags, between(from, to));
}

// It starts anew for each batch, and so holds no lock of its own while the sink works.
void SqliteFeed::read_keys(const Watch& watch, const KeyRequest& request, const BatchSink& sink) {
  Statement select(connection_, fmt::format("SELECT serial, part, cell, changed_at * 1000 - 946684800000000, "
                                            "coalesce(origin, 0) FROM _syncline_changes WHERE tag = {} AND serial > "
                                            "? AND {} ORDER BY serial, part",
                                            watch.tag(), before(position())));
  Batch batch;
  for (Value reached = Value::of_integer(serial_of(request.from));;) {
    batch.reset(watch.key.size() + (request.with_details ? 2 : 0));
    select.bind(0, reached);
    while (select.step()) {
      const auto part = static_cast<size_t>(select.column(1, batch.arena()).integer());
      if (part == 0) batch.add_row();
      batch[batch.size() - 1][part] = select.column(2, batch.arena());
      for (size_t i = 0; request.with_details && i < 2; ++i)
        batch[batch.size() - 1][watch.key.size() + i] = select.column(3 + i, batch.arena());
      reached = select.column(0, batch.arena());
      if (part + 1 == watch.key.size() && batch.used_bytes() >= request.batch_bytes) break;
    }
    select.reset();
    if (batch.empty()) return;
    sink(batch);
  }
}

// REPLACE removes the rows in its way without a trigger. Under the key itself that is harmless, if the key is the
// rowid or there is none, and its spelling cannot differ.
std::optional<std::uint64_t> SqliteFeed::recount(const Watch& watch, const Tally& tally, const std::string& filter) {
  if (tally.witness.entries == 0) return std::nullopt;
  const std::string name = connection_.text_literal(watch.table->name.name);
  const bool by_own_key = watch.table->natural_key() != nullptr && watch.table->natural_key()->primary &&
                          std::ranges::equal(watch.table->natural_key()->columns, watch.key, {}, {}, &Column::name);
  const sql::TextRows evicting = connection_.query(fmt::format(
      "SELECT 1 FROM pragma_index_list({0}) i WHERE \"unique\" AND (origin <> 'pk' OR NOT (SELECT wr FROM "
      "pragma_table_list({0})) OR EXISTS (SELECT 1 FROM pragma_index_xinfo(i.name) WHERE key AND coll <> 'BINARY'))",
      name));
  if (by_own_key && evicting.empty()) return std::nullopt;
  return std::stoull(
      connection_.query(fmt::format("SELECT count(*) FROM {}{}", connection_.quote_table(watch.table->name),
                                    filter.empty() ? "" : " WHERE " + sql::filter_condition(filter)))[0][0]);
}

void SqliteFeed::hold() {
  if (connection_.in_transaction()) return;
  connection_.execute("BEGIN");
  holding_ = true;
}

bool SqliteFeed::let_go() {
  if (!std::exchange(holding_, false)) return false;
  connection_.abandon();
  return true;
}

}  // namespace syncline::sqlite
