#include <fmt/format.h>

#include "base/error.h"
#include "base/strings.h"
#include "data/row_codec.h"
#include "drivers/postgres/catalog.h"
#include "drivers/postgres/driver.h"
#include "drivers/postgres/feed.h"
#include "drivers/postgres/log.h"
#include "drivers/postgres/reader.h"
#include "drivers/sql/clauses.h"

namespace syncline::postgres {
namespace {

constexpr auto kBegin = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY";

// What all sessions on one snapshot share.
struct Snapshot {
  std::string exported;
  std::uint64_t oldest_open = 0;  // transactions before this one had ended
  std::uint64_t next = 0;
  // A restart, a crash or a restore can use transaction numbers again. Each of them changes this, and so does
  // a database that is made again from a template.
  std::string server_life;
  std::shared_ptr<const std::map<TableName, Relation>> relations;
};

class PostgresSource final : public Source, ChangeProbe, Census {
 public:
  PostgresSource(const Address& address, Cancellation& cancellation)
      : address_(address), cancellation_(cancellation), connection_(address, cancellation) {}

  // Tells a pooler that the session is clean, where a bare disconnect would make it close the server's end too.
  ~PostgresSource() override { connection_.abandon(); }

  Identity identity() override { return connection_.facts().identity; }

  std::vector<Table> snapshot() override {
    Snapshot snapshot = begin(true);
    Catalog catalog = read_catalog(connection_);
    snapshot.relations = std::make_shared<std::map<TableName, Relation>>(std::move(catalog.relations));
    adopt(std::make_shared<Snapshot>(std::move(snapshot)));
    log_.use(*snapshot_->relations, snapshot_->server_life);
    return std::move(catalog.tables);
  }

  void release() override {
    feed_.use("");
    connection_.abandon();
  }

  void renew() override {
    Snapshot snapshot = begin(false);
    snapshot.relations = snapshot_ ? snapshot_->relations : std::make_shared<std::map<TableName, Relation>>();
    adopt(std::make_shared<Snapshot>(std::move(snapshot)));
  }

  std::string layout(const Table& table) override {
    return identity().database + snapshot_->relations->at(table.name).layout;
  }

  Definitions definitions(const std::vector<TableName>& tables) override {
    return read_definitions(connection_, tables);
  }

  std::string missing_grants(const Table& table) override {
    const Relation& relation = snapshot_->relations->at(table.name);
    const std::string user = connection_.quote(connection_.facts().user);
    const std::string schema = table.name.schema.empty() ? connection_.facts().default_schema : table.name.schema;
    std::vector<std::string> grants;
    if (!relation.reachable)
      grants.push_back(fmt::format("GRANT USAGE ON SCHEMA {} TO {};", connection_.quote(schema), user));
    if (!relation.readable)
      grants.push_back(fmt::format("GRANT SELECT ON {} TO {};", connection_.quote_table(table.name), user));
    if (relation.rows_hidden) grants.push_back(fmt::format("ALTER ROLE {} BYPASSRLS;", user));
    return fmt::to_string(fmt::join(grants, " "));
  }

  void check_access(const Table& table, const std::string& filter) override {
    if (const std::string grants = missing_grants(table); !grants.empty()) {
      throw Error(ErrorKind::Failed,
                  snapshot_->relations->at(table.name).rows_hidden
                      ? "row security may hide some of its rows from the source's user"
                      : "the source's user may not read it",
                  "Leave it out with --exclude, or run in the source: " + grants);
    }
    if (!filter.empty())
      sql::check_filter([&] { while_locked(table, filter, [this] { connection_.execute("SELECT"); }); });
  }

  std::vector<std::string> other_objects() override { return read_other_objects(connection_); }

  void read(const ReadRequest& request, const BatchSink& sink) override {
    while_locked(*request.table, request.filter, [&] { read_rows(connection_, request, sink); });
  }

  [[nodiscard]] std::unique_ptr<Source> fork() const override {
    // A pool may have only the one server connection that we hold, and a second session would wait for it for ever.
    if (connection_.facts().pooled) return nullptr;
    auto other = std::make_unique<PostgresSource>(address_, cancellation_);
    other->connection_.begin(fmt::format("{}; SET TRANSACTION SNAPSHOT '{}'", kBegin, snapshot_->exported));
    other->connection_.execute(kStartPassing);
    other->adopt(snapshot_);
    return other;
  }

  std::vector<std::string> split(const Table& table, size_t count) override {
    constexpr std::uint64_t kSmallestPartPages = 4096;
    const Relation& relation = snapshot_->relations->at(table.name);
    count = std::min<std::uint64_t>(count, relation.pages / kSmallestPartPages);
    // Before version 14, each part would scan the whole table.
    if (count < 2 || relation.kind != 'r' || connection_.facts().version < 140000) return {""};
    std::vector<std::string> parts;
    for (size_t i = 0; i < count; ++i) {
      parts.push_back(fmt::format("ctid >= '({},0)'", relation.pages * i / count));
      if (i + 1 < count) parts.back() += fmt::format(" AND ctid < '({},0)'", relation.pages * (i + 1) / count);
    }
    return parts;
  }

  ChangeProbe* probe() override { return this; }
  Cursors* cursors() override { return &cursors_; }
  Census* census() override { return this; }
  Installer* installer() override { return &installer_; }
  ChangeFeed* feed() override { return &feed_; }
  ChangeLog* log() override { return &log_; }

  std::optional<std::vector<CensusRange>> take(const CensusRequest& request) override {
    std::optional<std::vector<CensusRange>> ranges;
    // The planner expects a group for each row.
    while_locked(
        *request.rows.table, request.rows.filter,
        [&] { ranges = sql::take_census(connection_, request, census_sql(connection_, request)); },
        "SET LOCAL enable_sort = off; SET LOCAL parallel_tuple_cost = 0;");
    return ranges;
  }

  std::string mark(const Table& table) override {
    const Relation& relation = snapshot_->relations->at(table.name);
    if (!relation.probeable) return "";
    return fmt::format("{:x} {}", hash_64(snapshot_->server_life + relation.layout), snapshot_->oldest_open);
  }

  // A row version that the mark's snapshot could not see was made by a transaction no older than its oldest open one.
  std::string touched_since(const Table& table, const std::string& earlier) override {
    constexpr std::uint64_t kComparableTransactions = 1U << 30U;
    const std::string now = mark(table);
    const size_t number_at = now.find(' ') + 1;
    if (now.empty() || !earlier.starts_with(now.substr(0, number_at))) return "";
    const std::uint64_t since = parse_number<std::uint64_t>(earlier.substr(number_at)).value_or(0);
    if (since > snapshot_->next || snapshot_->next - since > kComparableTransactions) return "";
    return fmt::format("age(xmin) BETWEEN 0 AND (SELECT age('{}'::xid))", static_cast<std::uint32_t>(since));
  }

  std::optional<std::vector<Range>> count(const Table& table, const std::string& column, int shift,
                                          const std::string& filter, size_t limit) override {
    sql::TextRows rows;
    while_locked(table, "", [&] {
      rows = connection_.query(
          fmt::format("SELECT {}, count(*), count(*) FILTER (WHERE {}) FROM {} {} LIMIT {}",
                      column.empty() ? "0" : fmt::format("{}::int8 >> {}", connection_.quote(column), shift), filter,
                      from_clause(connection_, table), column.empty() ? "" : "GROUP BY 1", limit + 1));
    });
    if (rows.size() > limit) return std::nullopt;
    std::vector<Range> ranges;
    ranges.reserve(rows.size());
    for (const sql::TextRow& row : rows) {
      if (row[0].empty()) return std::nullopt;
      ranges.push_back({std::stoll(row[0]), std::stoull(row[1]), std::stoull(row[2])});
    }
    return ranges;
  }

 private:
  // Only the first pass has forks.
  Snapshot begin(bool exports) {
    connection_.begin(kBegin);
    const sql::TextRow row = connection_.query(
        fmt::format("SELECT {}, txid_snapshot_xmin(s), txid_snapshot_xmax(s), concat(pg_postmaster_start_time(), "
                    "pg_stat_get_bgwriter_stat_reset_time()), s FROM txid_current_snapshot() s; {}",
                    exports ? "pg_export_snapshot()" : "''", kStartPassing))[0];
    feed_.use(row[4]);
    return {row[0], std::stoull(row[1]), std::stoull(row[2]), row[3] + identity().database};
  }

  void adopt(std::shared_ptr<const Snapshot> snapshot) {
    snapshot_ = std::move(snapshot);
    installer_.use(*snapshot_->relations);
  }

  // A table that was truncated, rewritten or replaced after the snapshot began reads as empty in it. So lock it and
  // all that lies behind it, then check that each is still what the snapshot knows. The locks last only for `work`,
  // which keeps the application's migrations waiting for as short a time as can be.
  void while_locked(const Table& table, const std::string& filter, const std::function<void()>& work,
                    const char* settings = "") {
    // The check fails in the server, with a code that nothing else here gives, so that `work` can travel with it.
    constexpr auto kBadTileCount = "22014";
    const std::string check = fmt::format(
        "{}SELECT FROM {} WHERE {} LIMIT 0; SELECT ntile((NOT ({}::regclass <> {}::oid OR EXISTS (SELECT FROM pg_locks "
        "l "
        "WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation' AND l.relation >= 16384 AND (SELECT c.relkind IN "
        "('r', 'm') AND c.relfilenode <> pg_relation_filenode(c.oid) FROM pg_class c WHERE c.oid = l.relation) IS NOT "
        "FALSE)))::int) OVER ()",
        settings, from_clause(connection_, table), sql::filter_condition(filter),
        connection_.text_literal(connection_.quote_table(table.name)), snapshot_->relations->at(table.name).oid);
    try {
      in_passing(connection_, check, work);
    } catch (const Error& error) {
      if (error.code() != kBadTileCount) throw;
      throw Error(ErrorKind::Transient, "the table was truncated or rewritten during the run");
    }
  }

  Address address_;
  Cancellation& cancellation_;
  Connection connection_;
  std::shared_ptr<const Snapshot> snapshot_;
  sql::SqlCursors cursors_{
      connection_,
      {"now() + interval '{} hours'", [this](const Table& table, const std::string& select, const std::string& rest) {
         sql::TextRows rows;
         while_locked(table, "", [&] {
           rows = connection_.query(fmt::format("{} FROM {} {}", select, from_clause(connection_, table), rest));
         });
         return rows;
       }}};
  PostgresInstaller installer_{connection_};
  PostgresFeed feed_{connection_, installer_};
  PostgresLog log_{address_, cancellation_, connection_};
};

}  // namespace

std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation) {
  return std::make_unique<PostgresSource>(address, cancellation);
}

}  // namespace syncline::postgres
