#include "base/error.h"
#include "drivers/sql/clauses.h"
#include "drivers/sqlite/catalog.h"
#include "drivers/sqlite/driver.h"
#include "drivers/sqlite/reader.h"

namespace syncline::sqlite {
namespace {

class SqliteSource final : public Source {
 public:
  SqliteSource(const Address& address, Cancellation& cancellation)
      : connection_(address.path, Connection::Access::Read, cancellation) {}

  Identity identity() override { return connection_.identity(); }

  std::vector<Table> snapshot() override {
    connection_.execute("BEGIN");
    Catalog catalog = read_catalog(connection_);
    relations_ = std::move(catalog.relations);
    if (connection_.query("PRAGMA journal_mode")[0][0] != "wal") connection_.execute("COMMIT");
    return std::move(catalog.tables);
  }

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
    if (!connection_.in_transaction()) {
      read_in_short_steps(connection_, request, relation, sink);
      return;
    }
    ReadRequest possible = request;
    possible.in_key_order = request.in_key_order && !relation.key_collations.empty();
    read_rows(connection_, possible, sink);
  }

 private:
  Connection connection_;
  std::map<std::string, Relation> relations_;
};

}  // namespace

std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation) {
  return std::make_unique<SqliteSource>(address, cancellation);
}

}  // namespace syncline::sqlite
