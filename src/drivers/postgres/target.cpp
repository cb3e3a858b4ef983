#include <fmt/core.h>

#include <utility>

#include "base/error.h"
#include "drivers/postgres/catalog.h"
#include "drivers/postgres/driver.h"
#include "drivers/postgres/reader.h"
#include "drivers/postgres/schema.h"
#include "drivers/postgres/types.h"
#include "drivers/postgres/writer.h"
#include "drivers/sql/sql_target.h"
#include "drivers/sql/store.h"

namespace syncline::postgres {
namespace {

constexpr int kLockSpace = 0x53796E63;  // "Sync"

sql::StoreDialect store_dialect(const Connection& connection) {
  const Connection::Facts& facts = connection.facts();
  return {.text_type = "text",
          .bytes_type = "bytea",
          .time_type = "timestamptz",
          .time = describe_type("timestamp with time zone"),
          .format_table_query = fmt::format("SELECT 1 WHERE to_regclass({}) IS NOT NULL",
                                            connection.text_literal(connection.quote_table({"", "_syncline_format"}))),
          .create_hint = fmt::format("Run in the target: GRANT USAGE, CREATE ON SCHEMA {} TO {};",
                                     connection.quote(facts.default_schema.empty() ? "public" : facts.default_schema),
                                     connection.quote(facts.user))};
}

class PostgresTarget final : public sql::SqlTarget {
 public:
  PostgresTarget(const Address& address, Cancellation& cancellation)
      : connection_(address, cancellation),
        schema_(connection_),
        store_(connection_, *this, store_dialect(connection_)) {}

  Identity identity() override { return connection_.facts().identity; }
  Schema& schema() override { return schema_; }
  StateStore& store() override { return store_; }
  [[nodiscard]] bool concurrent() const override { return true; }
  [[nodiscard]] bool leaves_room() const override { return !connection_.facts().pooled; }

  std::vector<Table> tables() override {
    Catalog catalog;
    connection_.transact([&] { catalog = read_catalog(connection_); });
    return std::move(catalog.tables);
  }

  void begin() override {
    if (connection_.in_transaction()) return;
    restorations_.clear();
    // Deferred constraints must fail at the write, where the row at fault can be found. The last settings make the
    // server notice a run that died, and free its locks for the next.
    connection_.begin("BEGIN ISOLATION LEVEL READ COMMITTED");
    connection_.defer(
        fmt::format("SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL lock_timeout = '10s'; SET LOCAL tcp_keepalives_idle = 30;"
                    "SET LOCAL tcp_keepalives_interval = 10; SET LOCAL tcp_keepalives_count = 6;{}{}",
                    stall_limit_,
                    connection_.facts().version >= 140000 ? "SET LOCAL client_connection_check_interval = '1s'" : ""));
  }

  // COMMIT after an error would roll back and report success, so a statement goes first that would fail.
  void commit() override { connection_.execute("SELECT; COMMIT"); }
  void rollback() noexcept override { connection_.abandon(); }

  [[nodiscard]] bool is_duplicate(const Error& refusal) const override { return refusal.code() == "23505"; }

  void read(const ReadRequest& request, const BatchSink& sink) override {
    connection_.transact_once([&] { read_rows(connection_, request, sink); });
  }

  void limit_stalls(int seconds) override {
    stall_limit_ = fmt::format("SET LOCAL idle_in_transaction_session_timeout = '{}s';", seconds);
  }

  // An application is writing too. In a deadlock, this gives up before the server picks a victim.
  void set_origin(int site) override {
    connection_.execute(fmt::format("SET LOCAL syncline.origin = '{}'; SET LOCAL lock_timeout = '400ms'", site));
  }

  bool try_lock(int number) override {
    return connection_.facts().pooled ||
           connection_.query(fmt::format("SELECT pg_try_advisory_lock({}, {})", kLockSpace, number))[0][0] == "t";
  }

  void unlock(int number) override {
    if (!connection_.facts().pooled)
      connection_.execute(fmt::format("SELECT pg_advisory_unlock({}, {})", kLockSpace, number));
  }

  [[nodiscard]] bool enforced() const override { return true; }

  // Deferring a key does not defer its cascades, and switching its triggers off needs a superuser. So it is dropped,
  // which no other session sees.
  void suspend(const std::vector<Reference>& references) override {
    for (const Reference& reference : references) {
      const std::string table = connection_.quote_table(reference.child);
      const std::string name = connection_.quote(reference.key.name);
      const std::string definition =
          connection_
              .query(fmt::format(
                  "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = {}::regclass AND conname = {}",
                  connection_.text_literal(table), connection_.text_literal(reference.key.name)))
              .at(0)[0];
      connection_.execute(fmt::format("ALTER TABLE {} DROP CONSTRAINT {}", table, name));
      restorations_.push_back(fmt::format("ALTER TABLE {} ADD CONSTRAINT {} {}", table, name, definition));
    }
  }

  void resume() override {
    for (const std::string& statement : std::exchange(restorations_, {})) connection_.execute(statement);
  }

 private:
  [[nodiscard]] sql::Session& session() const override { return connection_; }
  std::uint64_t change(const Destination& destination, Operation operation, Rows rows) override {
    return change_rows(connection_, destination, operation, rows);
  }

  mutable Connection connection_;
  PostgresSchema schema_;
  sql::Store store_;
  std::vector<std::string> restorations_;
  std::string stall_limit_;
};

}  // namespace

std::unique_ptr<Target> open_target(const Address& address, Cancellation& cancellation) {
  return std::make_unique<PostgresTarget>(address, cancellation);
}

std::string type_for(const Type& type) { return type.engine == kEngine ? type.native : native_type_for(type, false); }

}  // namespace syncline::postgres
