#include <fmt/core.h>
#include <mysqld_error.h>

#include <utility>

#include "base/error.h"
#include "drivers/mysql/catalog.h"
#include "drivers/mysql/driver.h"
#include "drivers/mysql/reader.h"
#include "drivers/mysql/types.h"
#include "drivers/sql/clauses.h"

namespace syncline::mysql {
namespace {

// It has no `fork`: two sessions can share a snapshot only under a lock that stops all writers.
class MysqlSource final : public Source {
 public:
  MysqlSource(const Address& address, Cancellation& cancellation)
      : address_(address), cancellation_(cancellation), connection_(address, cancellation) {}

  Identity identity() override { return connection_.facts().identity; }

  std::vector<Table> snapshot() override {
    connection_.execute(
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION WITH CONSISTENT SNAPSHOT, READ "
        "ONLY;"
        "SAVEPOINT reading");
    std::vector<Table> tables = read_catalog(connection_);
    for (const sql::TextRow& row : connection_.query(kBirths)) births_[row[0]] = row[1];
    connection_.execute(kUnlock);
    return tables;
  }

  // The catalogue leaves out the columns that the user may not see, but * does not.
  std::string missing_grants(const Table& table) override {
    const std::string name = connection_.quote_table(table.name);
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
    // A table that was swapped in after the snapshot began, as online schema changes do, lacks rows in it.
    const std::string& name = request.table->name.name;
    connection_.execute("SELECT 1 FROM " + connection_.quote(name) + " LIMIT 0");  // takes its lock
    const sql::TextRows now =
        present().query(fmt::format("{} AND TABLE_NAME = {}", kBirths, connection_.text_literal(name)));
    if (std::ranges::count(now, sql::TextRow{name, births_[name]}) == 0)
      throw Error(ErrorKind::Transient, "the table was replaced or altered during the run");
    read_rows(connection_, request, sink);
    connection_.execute(kUnlock);
  }

 private:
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

  // Frees the table's metadata lock and keeps the snapshot. An ALTER that waited for it would hold up every writer.
  static constexpr auto kUnlock = "ROLLBACK TO SAVEPOINT reading";

  static constexpr auto kBirths =
      "SELECT TABLE_NAME, CREATE_TIME FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE()";

  Address address_;
  Cancellation& cancellation_;
  Connection connection_;
  std::optional<Connection> second_;
  bool tried_second_ = false;
  std::map<std::string, std::string> births_;
};

}  // namespace

std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation) {
  return std::make_unique<MysqlSource>(address, cancellation);
}

}  // namespace syncline::mysql
