#include "drivers/postgres/feed.h"

#include <fmt/format.h>

#include "base/strings.h"
#include "drivers/postgres/reader.h"

namespace syncline::postgres {
namespace {

// The history's statistics are always out of date.
constexpr auto kByIndex = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;";

struct Visible {
  std::int64_t end = 0;            // no transaction from this one on
  std::vector<std::int64_t> open;  // nor these

  explicit Visible(const std::string& position) {
    const std::vector<std::string_view> parts = split(position, ':');
    if (parts.size() > 1) end = parse_number<std::int64_t>(parts[1]).value_or(0);
    for (const std::string_view number : split(parts.size() > 2 ? parts[2] : "", ','))
      open.push_back(parse_number<std::int64_t>(number).value_or(0));
  }
  [[nodiscard]] bool has(std::int64_t transaction) const {
    return transaction < end && std::ranges::count(open, transaction) == 0;
  }
  [[nodiscard]] std::string open_array() const { return fmt::format("'{{{}}}'::int8[]", fmt::join(open, ",")); }
};

}  // namespace

std::string PostgresFeed::position() {
  if (!snapshot_.empty() && connection_.in_transaction()) return snapshot_;
  return connection_.query("SELECT txid_current_snapshot()")[0][0];
}

std::int64_t PostgresFeed::clock() {
  return std::stoll(
      connection_.query("SELECT ((date_part('epoch', clock_timestamp()) - 946684800) * 1e6)::int8").at(0)[0]);
}

// After a crash, a number whose transaction had left no trace is used again.
bool PostgresFeed::precedes(const std::string& first, const std::string& second) const {
  const Visible then(first);
  const Visible now(second);
  return then.end <= now.end && std::ranges::none_of(now.open, [&](std::int64_t open) { return then.has(open); });
}

std::string PostgresFeed::before(const std::string& position) const {
  const Visible visible(position);
  return fmt::format("txid < {} AND txid <> ALL ({})", visible.end, visible.open_array());
}

// An entry from beyond the present came with a dump from another server.
std::string PostgresFeed::select(const std::string& tags, const std::string& from, const std::string& to) const {
  const Visible seen(from);
  const char* until_now = from.empty() ? "true" : "txid < txid_snapshot_xmax(txid_current_snapshot())";
  const std::string rows = fmt::format("SELECT * FROM {} WHERE tag IN ({}) AND {}", own("changes"), tags,
                                       to.empty() ? until_now : before(to));
  std::string later = fmt::format("{} AND txid >= {}", rows, seen.end);
  return seen.open.empty() ? later : fmt::format("{} UNION ALL {} AND txid = ANY ({})", later, rows, seen.open_array());
}

std::string PostgresFeed::entries(const std::string& tags, const std::string& from, const std::string& to) const {
  return fmt::format(
      "SELECT tag, operation, coalesce(cardinality(row_keys), 1) AS size, (date_part('epoch', changed_at) * 1e6)::int8 "
      "% 1000003 "
      "AS moment FROM ({}) c",
      select(tags, from, to));
}

// Nothing is lost with it: the entries stay until a later write.
void PostgresFeed::write(const std::string& statements) {
  connection_.execute(
      "SET LOCAL synchronous_commit = off; SET LOCAL lock_timeout = "
      "'10s';" +
      statements);
}

sql::TextRows PostgresFeed::look(const std::string& statement) {
  sql::TextRows rows;
  in_passing(connection_, kByIndex, [&] { rows = connection_.query(statement); });
  return rows;
}

std::set<Tag> PostgresFeed::changed(const std::vector<Tag>& tags, const std::string& from) {
  std::set<Tag> found;
  if (tags.empty()) return found;
  for (const sql::TextRow& row : look(fmt::format("SELECT t FROM unnest('{{{}}}'::int8[]) t, LATERAL ({} LIMIT 1) c",
                                                  fmt::join(tags, ","), select("t", from, ""))))
    found.insert(std::stoll(row[0]));
  return found;
}

Tally PostgresFeed::glance(Tag tag, const std::string& from) {
  Tally tally;
  for (const sql::TextRow& row : look(fmt::format("SELECT DISTINCT operation FROM ({}) c WHERE row_keys IS NULL",
                                                  select(std::to_string(tag), from, ""))))
    note_operation(tally, row[0]);
  return tally;
}

// An update of one row has its key twice. A time's binary form is the integer that is asked for.
void PostgresFeed::read_keys(const Watch& watch, const KeyRequest& request, const BatchSink& sink) {
  std::vector<std::string> cells;
  for (const Column& column : watch.key) {
    const std::string text = watch.key.size() == 1 ? "k" : fmt::format("(k::text[])[{}]", cells.size() + 1);
    cells.push_back(fmt::format("{}::{} AS {}", text, column.type.native, connection_.quote(column.name)));
  }
  if (request.with_details) cells.emplace_back("_syncline_time, _syncline_origin");
  const std::string keys = fmt::format(
      "(SELECT {} FROM (SELECT unnest(CASE WHEN row_keys[1] = row_keys[2] THEN row_keys[2:] ELSE row_keys END) AS k, "
      "changed_at AS _syncline_time, coalesce(nullif(origin, '')::int8, 0) AS _syncline_origin FROM ({}) c{}) u) keys",
      fmt::join(cells, ", "), select(std::to_string(watch.tag()), request.from, ""),
      request.unwanted_origin == 0 ? "" : fmt::format(" WHERE origin IS DISTINCT FROM '{}'", request.unwanted_origin));
  in_passing(connection_, kByIndex, [&] {
    read_derived(connection_, sql::entry_columns(watch, request.with_details), keys, request.batch_bytes, sink);
  });
}

}  // namespace syncline::postgres
