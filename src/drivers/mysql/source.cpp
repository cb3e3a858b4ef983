#include <fmt/core.h>
#include <mysqld_error.h>

#include <utility>

#include "base/error.h"
#include "drivers/mysql/catalog.h"
#include "drivers/mysql/driver.h"
#include "drivers/mysql/feed.h"
#include "drivers/mysql/log.h"
#include "drivers/mysql/reader.h"
#include "drivers/mysql/types.h"
#include "drivers/sql/clauses.h"

namespace syncline::mysql {
namespace {

// It has no `fork`: two sessions can share a snapshot only under a lock that stops all writers.
class MysqlSource final : public Source, Census {
 public:
  MysqlSource(const Address& address, Cancellation& cancellation)
      : address_(address), cancellation_(cancellation), connection_(address, cancellation) {}

  Identity identity() override { return connection_.facts().identity; }

  std::vector<Table> snapshot() override {
    renew();
    std::vector<Table> tables = read_catalog(connection_);
    births_.clear();
    for (const sql::TextRow& row : connection_.query(kBirths)) births_[row[0]] = row[1];
    connection_.execute(kUnlock);
    installer_.use(tables);
    log_.use(tables);
    return tables;
  }

  void release() override { connection_.execute("ROLLBACK"); }

  void renew() override {
    log_.pin([this] {
      connection_.execute(
          "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION WITH CONSISTENT SNAPSHOT, READ "
          "ONLY;"
          "SAVEPOINT reading");
    });
  }

  // Each ALTER TABLE sets the time of creation, but only to the second. So a table from this very second has no layout
  // that lasts. For a large one, waiting is quicker than the comparison that the next run would make.
  std::string layout(const Table& table) override {
    const auto age = [&] { return present().query(ages({table.name})); };
    sql::TextRows rows = age();
    if (!rows.empty() && rows[0][2] == "1") {
      const bool large =
          !connection_.query(fmt::format("SELECT 1 FROM {} LIMIT 1 OFFSET 5000", connection_.quote_table(table.name)))
               .empty();
      connection_.execute(kUnlock);
      for (int turn = 0; large && turn < 25 && !rows.empty() && rows[0][2] == "1"; ++turn) {
        cancellation_.sleep(std::chrono::milliseconds(50));
        rows = age();
      }
    }
    return identity().database + (rows.empty() ? "" : rows[0][1]);
  }

  Definitions definitions(const std::vector<TableName>& tables) override {
    Definitions definitions;
    Connection& now = present();
    for (const sql::TextRow& row : now.query(ages(tables))) definitions[{"", row[0]}] = row[3] + "\n" + row[1];
    for (const sql::TextRow& row :
         now.query("SELECT EVENT_OBJECT_TABLE, TRIGGER_NAME, CREATED FROM information_schema.TRIGGERS WHERE "
                   "EVENT_OBJECT_SCHEMA = DATABASE()" +
                   among("EVENT_OBJECT_TABLE", tables) + " ORDER BY 2"))
      definitions[{"", row[0]}] += row[1] + row[2];
    return definitions;
  }

  bool has_moved(const Table& table) override { return table.base && !table.writable; }

  // The catalogue leaves out the columns that the user may not see, but * does not.
  std::string missing_grants(const Table& table) override {
    const std::string name = connection_.quote_table(table.name);
    if (table.base && may_read_all()) return "";
    try {
      connection_.execute(fmt::format("SELECT * FROM {} LIMIT 0; {}", name, kUnlock));
      return "";
    } catch (const Error& error) {
      if (error.code() != std::to_string(ER_TABLEACCESS_DENIED_ERROR) &&
          error.code() != std::to_string(ER_COLUMNACCESS_DENIED_ERROR)) {
        throw;
      }
    }
    return fmt::format("GRANT SELECT ON {}.{} TO {};", connection_.quote(connection_.facts().database), name,
                       connection_.facts().account);
  }

  void check_access(const Table& table, const std::string& filter) override {
    if (const std::string grants = missing_grants(table); !grants.empty()) {
      throw Error(ErrorKind::Failed, "the source's user may not read it",
                  "Leave it out with --exclude, or run in the source: " + grants);
    }
    if (filter.empty()) return;
    sql::check_filter([&] {
      read({.table = &table, .columns = table.columns, .filter = sql::filter_condition(filter) + " AND 1 = 0"},
           [](Batch&) {});
    });
  }

  std::vector<std::string> other_objects() override { return read_other_objects(connection_); }

  void read(const ReadRequest& request, const BatchSink& sink) override {
    while_locked(*request.table, [&] { read_rows(connection_, request, sink); });
  }

  Cursors* cursors() override { return &cursors_; }
  Census* census() override { return this; }
  Installer* installer() override { return &installer_; }
  ChangeFeed* feed() override { return &feed_; }
  ChangeLog* log() override { return &log_; }

  std::optional<std::vector<CensusRange>> take(const CensusRequest& request) override {
    std::optional<std::vector<CensusRange>> ranges;
    while_locked(*request.rows.table,
                 [&] { ranges = sql::take_census(connection_, request, census_sql(connection_, request)); });
    return ranges;
  }

 private:
  // It does not see what roles allow.
  bool may_read_all() {
    if (may_read_all_) return *may_read_all_;
    const Connection::Facts& facts = connection_.facts();
    const std::string is_ours = "PRIVILEGE_TYPE = 'SELECT' AND GRANTEE = " + connection_.text_literal(facts.account);
    const sql::TextRows rows = connection_.query(
        fmt::format("SELECT 1 FROM information_schema.USER_PRIVILEGES WHERE {0}{1} UNION SELECT 1 FROM "
                    "information_schema.SCHEMA_PRIVILEGES WHERE {0} AND BINARY TABLE_SCHEMA = DATABASE()",
                    is_ours, facts.engine == kMysql ? " AND NOT @@partial_revokes" : ""));
    return may_read_all_.emplace(!rows.empty());
  }

  // A table that was swapped in after the snapshot began, as online schema changes do, lacks rows in it.
  void while_locked(const Table& table, const std::function<void()>& work) {
    const std::string& name = table.name.name;
    const std::string lock = "SELECT 1 FROM " + connection_.quote(name) + " LIMIT 0;";
    const bool is_same = &present() == &connection_;
    if (!is_same) connection_.execute(lock);
    const sql::TextRows now = present().query((is_same ? lock : "") + kBirths + among("TABLE_NAME", {table.name}));
    if (std::ranges::count(now, sql::TextRow{name, births_[name]}) == 0)
      throw Error(ErrorKind::Transient, "the table was replaced or altered during the run");
    work();
    connection_.post(kUnlock);
  }

  // Only one name spares MariaDB from opening every table.
  [[nodiscard]] std::string among(const char* column, const std::vector<TableName>& tables) const {
    if (tables.empty()) return "";
    const std::string names =
        sql::joined(tables, ", ", [this](const TableName& table) { return connection_.text_literal(table.name); });
    return fmt::format(fmt::runtime(tables.size() == 1 ? " AND {} = {}" : " AND {} IN ({})"), column, names);
  }

  // The name; the time of creation, or the present if that is in the same second; whether it is; and the time of
  // creation.
  [[nodiscard]] std::string ages(const std::vector<TableName>& tables) const {
    return fmt::format(
        "SELECT TABLE_NAME, IF({0}, NOW(6), CREATE_TIME), {0}, CREATE_TIME FROM information_schema.TABLES WHERE "
        "TABLE_SCHEMA = DATABASE(){1}",
        "CREATE_TIME BETWEEN NOW(6) - INTERVAL 1050000 MICROSECOND AND NOW(6) + INTERVAL 1 SECOND",
        among("TABLE_NAME", tables));
  }

  // A session that sees the catalogue as it is now. MySQL's own follows the snapshot, so it takes a second, if allowed.
  Connection& present() {
    try {
      if (connection_.facts().engine == kMysql && !std::exchange(tried_second_, true))
        second_.emplace(address_, cancellation_);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Failed) throw;
    }
    return second_ ? *second_ : connection_;
  }

  static constexpr auto kBirths =
      "SELECT TABLE_NAME, CREATE_TIME FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE()";

  Address address_;
  Cancellation& cancellation_;
  Connection connection_;
  std::optional<Connection> second_;
  bool tried_second_ = false;
  std::optional<bool> may_read_all_;
  std::map<std::string, std::string> births_;
  sql::SqlCursors cursors_{
      connection_,
      {"NOW(6) + INTERVAL {} HOUR", [this](const Table& table, const std::string& select, const std::string& rest) {
         sql::TextRows rows;
         while_locked(table, [&] {
           rows = connection_.query(fmt::format("{} FROM {} {}", select, connection_.quote_table(table.name), rest));
         });
         return rows;
       }}};
  MysqlInstaller installer_{connection_};
  MysqlFeed feed_{connection_, installer_};
  MysqlLog log_{address_, cancellation_, connection_};
};

}  // namespace

std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation) {
  return std::make_unique<MysqlSource>(address, cancellation);
}

}  // namespace syncline::mysql
