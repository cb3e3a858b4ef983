#include <sqlite3.h>

#include <fmt/core.h>
#include "drivers/sql/sql_target.h"
#include "drivers/sql/store.h"
#include "drivers/sqlite/catalog.h"
#include "drivers/sqlite/driver.h"
#include "drivers/sqlite/lock_file.h"
#include "drivers/sqlite/reader.h"
#include "drivers/sqlite/schema.h"
#include "drivers/sqlite/types.h"
#include "drivers/sqlite/writer.h"

namespace syncline::sqlite {
namespace {

sql::StoreDialect store_dialect() {
  return {.text_type = "TEXT",
          .bytes_type = "BLOB",
          .time_type = "TIMESTAMPTZ",
          .time = describe_type("TIMESTAMPTZ"),
          .format_table_query = "SELECT 1 FROM sqlite_schema WHERE name = '_syncline_format'"};
}

class SqliteTarget final : public sql::SqlTarget {
 public:
  SqliteTarget(const Address& address, Cancellation& cancellation)
      : connection_(address.path, Connection::Access::Write, cancellation),
        schema_(connection_),
        store_(connection_, *this, store_dialect()) {}

  // With WAL, readers and later runs do not wait for each other. It comes last because it would write the first load
  // twice. A file that we did not make keeps its mode.
  ~SqliteTarget() override {
    if (created_) sqlite3_exec(connection_.handle(), "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr);
  }

  Identity identity() override { return connection_.identity(); }
  std::vector<Table> tables() override { return read_catalog(connection_).tables; }
  Schema& schema() override { return schema_; }
  StateStore& store() override { return store_; }
  [[nodiscard]] bool concurrent() const override { return false; }

  void begin() override {
    check_gathered();
    if (!connection_.in_transaction()) begin_in_file();
    if (gathers_ && !std::exchange(has_part_, true)) connection_.execute("SAVEPOINT part");
  }

  void commit() override {
    if (std::exchange(has_part_, false)) {
      connection_.execute("RELEASE part");
      if (!gathered_) gathered_.emplace();
    }
    if (gathers_ && (!gathered_ || gathered_->seconds() < kMostGatheringSeconds)) return;
    connection_.execute("COMMIT");
    gathered_.reset();
  }

  void rollback() noexcept override {
    const bool had_part = std::exchange(has_part_, false);
    if (gathered_ && had_part) {
      if (sqlite3_exec(connection_.handle(), "ROLLBACK TO part; RELEASE part", nullptr, nullptr, nullptr) == SQLITE_OK)
        return;
    }
    if (!gathered_ || had_part) connection_.abandon();
  }

  void gather_commits(bool is_on) override {
    gathers_ = is_on;
    if (is_on || !gathered_) return;
    check_gathered();
    commit();
  }

  [[nodiscard]] bool is_duplicate(const Error& refusal) const override {
    return refusal.code() == std::to_string(SQLITE_CONSTRAINT_UNIQUE);
  }

  void read(const ReadRequest& request, const BatchSink& sink) override { read_rows(connection_, request, sink); }

  void set_origin(int site) override {
    if (!connection_.query("SELECT 1 FROM sqlite_schema WHERE name = '_syncline_capture'").empty())
      connection_.execute(fmt::format("UPDATE _syncline_capture SET origin = {}", site));
  }

  bool try_lock(int number) override {
    if (!locks_) locks_.emplace(sqlite3_db_filename(connection_.handle(), "main"));
    return locks_->set(number, true);
  }

  void unlock(int number) override {
    if (locks_) locks_->set(number, false);
  }

  // The setting cannot change inside a transaction, so it stays off.
  [[nodiscard]] bool enforced() const override { return false; }
  void suspend(const std::vector<Reference>& /*references*/) override {}
  void resume() override {}

 private:
  static constexpr double kMostGatheringSeconds = 0.25;

  void begin_in_file() {
    created_ = connection_.create_file() || created_;
    int moved = 0;
    sqlite3_file_control(connection_.handle(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    if (moved != 0) throw Error(ErrorKind::Transient, "the file was moved or deleted");
    // A value that is masked later must not stay in a free page.
    connection_.execute("PRAGMA foreign_keys = OFF; PRAGMA secure_delete = ON; BEGIN IMMEDIATE");
  }

  void check_gathered() {
    if (gathered_ && !connection_.in_transaction())
      throw Error(ErrorKind::Failed, "an error has undone the last tables' changes too", "Run the command again.");
  }

  [[nodiscard]] sql::Session& session() const override { return connection_; }
  std::uint64_t change(const Destination& destination, Operation operation, Rows rows) override {
    return change_rows(connection_, destination, operation, rows);
  }

  mutable Connection connection_;
  SqliteSchema schema_;
  sql::Store store_;
  std::optional<LockFile> locks_;
  bool created_ = false;
  bool gathers_ = false;
  bool has_part_ = false;              // a gathered transaction is open, as a savepoint
  std::optional<Stopwatch> gathered_;  // since the first commit that is not durable
};

}  // namespace

std::unique_ptr<Target> open_target(const Address& address, Cancellation& cancellation) {
  return std::make_unique<SqliteTarget>(address, cancellation);
}

std::string type_for(const Type& type) { return type.engine == kEngine ? type.native : native_type_for(type); }

}  // namespace syncline::sqlite
