#include <fmt/format.h>

#include <atomic>
#include <filesystem>

#include "base/error.h"
#include "drivers/sql/clauses.h"
#include "drivers/sql/cursors.h"
#include "drivers/sqlite/catalog.h"
#include "drivers/sqlite/driver.h"
#include "drivers/sqlite/feed.h"
#include "drivers/sqlite/reader.h"

namespace syncline::sqlite {
namespace {

class SqliteSource final : public Source {
 public:
  SqliteSource(const Address& address, Cancellation& cancellation)
      : path_(address.path), cancellation_(cancellation), connection_(path_, Connection::Access::Read, cancellation) {}

  Identity identity() override { return connection_.identity(); }

  std::vector<Table> snapshot() override {
    begin();
    layout_ = version();
    Catalog catalog = read_catalog(connection_);
    relations_ = std::move(catalog.relations);
    installer_.forget();
    keep_if_harmless();
    return std::move(catalog.tables);
  }

  void release() override { connection_.abandon(); }

  void renew() override {
    begin();
    keep_if_harmless();
  }

  std::string layout(const Table& /*table*/) override { return layout_; }

  Definitions definitions(const std::vector<TableName>& tables) override {
    Definitions definitions;
    const std::string now = version();
    for (const TableName& table : tables) definitions[table] = now;
    for (const sql::TextRow& row :
         connection_.query(tables.empty() ? "SELECT name FROM sqlite_schema" : "SELECT 1 WHERE 0"))
      definitions[{"", row[0]}] = now;
    return definitions;
  }

  bool has_moved(const Table& /*table*/) override { return data_version() != data_version_; }

  void check_access(const Table& table, const std::string& filter) override {
    const std::string& problem = relations_.at(table.name.name).problem;
    if (!problem.empty()) throw Error(ErrorKind::Failed, problem, "Leave it out with --exclude.");
    if (filter.empty()) return;
    sql::check_filter([&] {
      connection_.query("SELECT 1 FROM " + connection_.quote_table(table.name) + " WHERE " +
                        sql::filter_condition(filter) + " LIMIT 0");
    });
  }

  std::vector<std::string> other_objects() override { return read_other_objects(connection_); }

  void read(const ReadRequest& request, const BatchSink& sink) override {
    const Relation& relation = relations_.at(request.table->name.name);
    if (!connection_.in_transaction() && request.key_columns.empty()) {
      read_without_snapshot(request, relation, sink);
      return;
    }
    ReadRequest possible = request;
    possible.in_key_order = request.in_key_order && !relation.key_collations.empty();
    read_rows(connection_, possible, sink);
  }

  Cursors* cursors() override { return &cursors_; }
  Installer* installer() override { return &installer_; }
  ChangeFeed* feed() override { return &feed_; }

 private:
  // A file that has rested is likely to rest on. Once that guess has failed, this process makes it no more.
  void read_without_snapshot(const ReadRequest& request, const Relation& relation, const BatchSink& sink) {
    static std::atomic<bool> has_failed = false;
    constexpr std::chrono::seconds kRest(10);
    const Index* key = request.table->natural_key();
    std::error_code unknown;
    if (has_failed || request.in_key_order || !request.span_column.empty() || relation.rowid.empty() ||
        key == nullptr || key->name.empty() ||
        std::filesystem::last_write_time(path_, unknown) > std::chrono::file_clock::now() - kRest) {
      read_in_short_steps(connection_, request, relation, sink);
      return;
    }
    const auto is_unwritten = [this, before = data_version()] {
      if (data_version() == before) return true;
      has_failed = true;
      return false;
    };
    read_as_stored(connection_, request, relation, is_unwritten, sink);
  }

  void begin() {
    connection_.execute("BEGIN; SELECT 1 FROM sqlite_schema LIMIT 1");
    data_version_ = data_version();
  }

  void keep_if_harmless() {
    if (connection_.query("PRAGMA journal_mode")[0][0] != "wal") connection_.execute("COMMIT");
  }

  std::string data_version() { return connection_.query("PRAGMA data_version")[0][0]; }
  // Of the whole schema, and of the file that the path names now.
  std::string version() { return connection_.query("PRAGMA schema_version")[0][0] + identity().database; }

  void write(const std::string& statements) {
    if (!writer_) {
      writer_.emplace(path_, Connection::Access::Write, cancellation_);
      writer_->set_patience(0.25);
    }
    try {
      writer_->execute(fmt::format("BEGIN IMMEDIATE; {}; COMMIT", statements));
    } catch (...) {
      writer_->abandon();
      throw;
    }
  }

  std::string path_;
  Cancellation& cancellation_;
  Connection connection_;
  std::optional<Connection> writer_;
  std::map<std::string, Relation> relations_;
  std::string layout_;
  std::string data_version_;
  // A date alone sorts before each spelling of a time on that day.
  sql::SqlCursors cursors_{
      connection_,
      {"iif({0} < 0, date('now', '{0} hours'), date('now', '{0} hours', '1 day'))",
       [this](const Table& table, const std::string& select, const std::string& rest) {
         return connection_.query(fmt::format("{} FROM {} {}", select, connection_.quote_table(table.name), rest));
       }}};
  SqliteInstaller installer_{connection_, [this](const std::string& statements) { write(statements); }};
  SqliteFeed feed_{connection_, installer_, [this](const std::string& statements) { write(statements); }};
};

}  // namespace

std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation) {
  return std::make_unique<SqliteSource>(address, cancellation);
}

}  // namespace syncline::sqlite
