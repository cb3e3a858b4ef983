#include <fmt/core.h>
#include <mysqld_error.h>

#include "base/error.h"
#include "drivers/mysql/catalog.h"
#include "drivers/mysql/driver.h"
#include "drivers/mysql/reader.h"

namespace syncline::mysql {
namespace {

// It has no `fork`: two sessions can share a snapshot only under a lock that stops all writers.
class MysqlSource final : public Source {
 public:
  MysqlSource(const Address& address, Cancellation& cancellation) : connection_(address, cancellation) {}

  Identity identity() override { return connection_.facts().identity; }

  std::vector<Table> snapshot() override {
    connection_.execute(
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION WITH CONSISTENT SNAPSHOT, READ "
        "ONLY;"
        "SAVEPOINT reading");
    std::vector<Table> tables = read_catalog(connection_);
    connection_.execute(kUnlock);
    return tables;
  }

  // The catalogue leaves out the columns that the user may not see, but * does not.
  void check_access(const Table& table) override {
    const std::string name = connection_.quote_table(table.name);
    try {
      connection_.execute(fmt::format("SELECT * FROM {} LIMIT 0; {}", name, kUnlock));
    } catch (const Error& error) {
      if (error.code() != std::to_string(ER_TABLEACCESS_DENIED_ERROR) &&
          error.code() != std::to_string(ER_COLUMNACCESS_DENIED_ERROR)) {
        throw;
      }
      throw Error(ErrorKind::Failed, "the source's user may not read it",
                  fmt::format("Leave it out with --exclude, or run in the source: GRANT SELECT ON {}.{} TO {};",
                              connection_.quote(connection_.facts().database), name, connection_.facts().account));
    }
  }

  void read(const ReadRequest& request, const BatchSink& sink) override {
    read_rows(connection_, request, sink);
    connection_.execute(kUnlock);
  }

 private:
  // Frees the table's metadata lock and keeps the snapshot. An ALTER that waited for it would hold up every writer.
  static constexpr auto kUnlock = "ROLLBACK TO SAVEPOINT reading";

  Connection connection_;
};

}  // namespace

std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation) {
  return std::make_unique<MysqlSource>(address, cancellation);
}

}  // namespace syncline::mysql
