#include <fmt/core.h>

#include "base/error.h"
#include "drivers/mysql/catalog.h"
#include "drivers/mysql/driver.h"
#include "drivers/mysql/reader.h"
#include "drivers/mysql/schema.h"
#include "drivers/mysql/types.h"
#include "drivers/mysql/writer.h"
#include "drivers/sql/savepoint.h"
#include "drivers/sql/store.h"

namespace syncline::mysql {
namespace {

sql::StoreDialect store_dialect(const Connection& connection) {
  const Connection::Facts& facts = connection.facts();
  return {
      .text_type = "longtext",
      .bytes_type = "longblob",
      .time_type = "datetime(6)",
      .time = describe_type(facts.engine, "datetime(6)", ""),
      .table_options = " ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin",
      .format_table_query =
          "SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = '_syncline_format'",
      .create_hint = fmt::format("Run in the target: GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX, DROP, "
                                 "CREATE TEMPORARY TABLES ON {}.* TO {};",
                                 connection.quote(facts.database), facts.account)};
}

class MysqlTarget final : public Target {
 public:
  MysqlTarget(const Address& address, Cancellation& cancellation)
      : connection_(address, cancellation),
        schema_(connection_),
        writer_(connection_),
        store_(connection_, *this, store_dialect(connection_)) {
    // Without gap locks, writers of one table do not deadlock. A binary log of statements does not allow that level.
    if (connection_.query("SELECT 1 FROM DUAL WHERE @@log_bin AND @@binlog_format = 'STATEMENT'").empty()) {
      connection_.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    }
  }

  Identity identity() override { return connection_.facts().identity; }
  std::vector<Table> tables() override { return read_catalog(connection_); }
  Schema& schema() override { return schema_; }
  StateStore& store() override { return store_; }
  [[nodiscard]] bool concurrent() const override { return true; }

  void begin() override { connection_.execute("START TRANSACTION"); }
  void commit() override { connection_.execute("COMMIT"); }
  void rollback() noexcept override {
    try {
      connection_.execute("ROLLBACK");
    } catch (...) {
      connection_.cut();
    }
  }

  void write(const Destination& destination, Operation operation, Rows rows) override {
    sql::write_exactly(connection_, operation, rows, [&] { return writer_.change_rows(destination, operation, rows); });
  }

  void read(const ReadRequest& request, const BatchSink& sink) override { read_rows(connection_, request, sink); }
  bool holds_rows(const Table& table) override { return sql::holds_rows(connection_, table); }

 private:
  Connection connection_;
  MysqlSchema schema_;
  Writer writer_;
  sql::Store store_;
};

}  // namespace

std::unique_ptr<Target> open_target(const Address& address, Cancellation& cancellation) {
  return std::make_unique<MysqlTarget>(address, cancellation);
}

}  // namespace syncline::mysql
