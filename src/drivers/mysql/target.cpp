#include <fmt/core.h>
#include <mysqld_error.h>

#include "base/error.h"
#include "data/row_codec.h"
#include "drivers/mysql/catalog.h"
#include "drivers/mysql/driver.h"
#include "drivers/mysql/reader.h"
#include "drivers/mysql/schema.h"
#include "drivers/mysql/types.h"
#include "drivers/mysql/writer.h"
#include "drivers/sql/sql_target.h"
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

class MysqlTarget final : public sql::SqlTarget {
 public:
  MysqlTarget(const Address& address, Cancellation& cancellation)
      : connection_(address, cancellation),
        schema_(connection_),
        writer_(connection_),
        store_(connection_, *this, store_dialect(connection_)) {
    // All other users of a table queue behind DDL that waits for it.
    std::string settings = "SET lock_wait_timeout = 10";
    // Without gap locks, writers of one table do not deadlock. A binary log of statements does not allow that level.
    if (!connection_.facts().logs_statements) settings += "; SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED";
    connection_.execute(settings);
  }

  Identity identity() override { return connection_.facts().identity; }
  std::vector<Table> tables() override { return read_catalog(connection_); }
  Schema& schema() override { return schema_; }
  StateStore& store() override { return store_; }
  [[nodiscard]] bool concurrent() const override { return true; }

  void begin() override {
    if (!connection_.in_transaction()) connection_.begin();
  }
  void commit() override { connection_.execute("COMMIT"); }
  void rollback() noexcept override {
    try {
      connection_.drop_deferred();
      connection_.execute(
          "ROLLBACK; UNLOCK TABLES; SET autocommit = 1, foreign_key_checks = 1, @syncline_origin = NULL");
    } catch (...) {
      connection_.cut();
    }
  }

  [[nodiscard]] bool is_duplicate(const Error& refusal) const override {
    return refusal.code() == std::to_string(ER_DUP_ENTRY);
  }

  void read(const ReadRequest& request, const BatchSink& sink) override { read_rows(connection_, request, sink); }

  void limit_stalls(int seconds) override {
    connection_.execute(fmt::format("SET SESSION wait_timeout = {0}, net_read_timeout = {0}", seconds));
  }

  void set_origin(int site) override { connection_.execute(fmt::format("SET @syncline_origin = {}", site)); }
  bool try_lock(int number) override {
    return connection_.query(fmt::format("SELECT GET_LOCK({}, 0)", lock_name(number)))[0][0] == "1";
  }
  void unlock(int number) override { connection_.query(fmt::format("SELECT RELEASE_LOCK({})", lock_name(number))); }

  [[nodiscard]] bool enforced() const override { return true; }
  void suspend(const std::vector<Reference>& /*references*/) override {
    connection_.execute("SET foreign_key_checks = 0");
  }
  void resume() override { connection_.execute("SET foreign_key_checks = 1"); }

 private:
  // These names belong to the whole server.
  [[nodiscard]] std::string lock_name(int number) const {
    return fmt::format("'syncline {:x} {}'", hash_64(connection_.facts().database), number);
  }

  [[nodiscard]] sql::Session& session() const override { return connection_; }
  std::uint64_t change(const Destination& destination, Operation operation, Rows rows) override {
    return writer_.change_rows(destination, operation, rows);
  }

  mutable Connection connection_;
  MysqlSchema schema_;
  Writer writer_;
  sql::Store store_;
};

}  // namespace

std::unique_ptr<Target> open_target(const Address& address, Cancellation& cancellation) {
  return std::make_unique<MysqlTarget>(address, cancellation);
}

std::string type_for(const Type& type) {
  return type.engine == kMysql || type.engine == kMariadb ? type.native : native_type_for(type);
}

}  // namespace syncline::mysql
