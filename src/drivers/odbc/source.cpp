#include <fmt/core.h>

#include "base/error.h"
#include "drivers/odbc/catalog.h"
#include "drivers/odbc/driver.h"
#include "drivers/odbc/reader.h"
#include "drivers/sql/clauses.h"
#include "drivers/sql/cursors.h"

namespace syncline::odbc {
namespace {

class OdbcSource final : public Source {
 public:
  OdbcSource(const Address& address, Cancellation& cancellation)
      : address_(address), connection_(address, cancellation) {}

  Identity identity() override {
    return {address_.canonical(), address_.canonical(), "", connection_.default_schema()};
  }
  std::vector<Table> snapshot() override {
    renew();
    return read_catalog(connection_, true);
  }
  void release() override {
    is_released_ = true;
    connection_.end_transaction();
  }
  void renew() override {
    is_released_ = false;
    version_ = connection_.ask(connection_.dialect().version_query);
  }
  bool has_moved(const Table& /*table*/) override {
    return !connection_.has_snapshots() &&
           (version_.empty() || version_ != connection_.ask(connection_.dialect().version_query));
  }

  std::string layout(const Table& table) override {
    return sql::joined(table.columns, ",", [](const Column& column) { return column.name + " " + column.type.native; });
  }
  Definitions definitions(const std::vector<TableName>& tables) override {
    Definitions definitions;
    for (const Table& table : read_catalog(connection_, false)) {
      if (tables.empty() || std::ranges::count(tables, table.name) > 0) definitions[table.name] = layout(table);
    }
    if (is_released_) connection_.end_transaction();
    return definitions;
  }

  void check_access(const Table& table, const std::string& filter) override {
    if (filter.empty()) return;
    sql::check_filter([&] { query(table, "SELECT 1", "WHERE 1 = 0 AND " + sql::filter_condition(filter)); });
  }
  std::vector<std::string> other_objects() override {
    return {"whatever ODBC does not show: defaults, foreign keys and triggers"};
  }
  void read(const ReadRequest& request, const BatchSink& sink) override {
    read_rows(connection_, request, sink);
    if (!connection_.ask(connection_.dialect().stale_query).empty())
      throw Error(ErrorKind::Transient, "a table was rewritten during the run");
  }
  Cursors* cursors() override { return &cursors_; }

 private:
  sql::TextRows query(const Table& table, const std::string& select, const std::string& rest) {
    return connection_.query(fmt::format("{} FROM {} {}", select, connection_.from_clause(table), rest));
  }

  Address address_;
  Connection connection_;
  sql::TextRows version_;
  bool is_released_ = true;
  sql::SqlCursors cursors_{connection_,
                           {"", std::bind_front(&OdbcSource::query, this), std::string(connection_.dialect().nth_row)}};
};

}  // namespace

std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation) {
  return std::make_unique<OdbcSource>(address, cancellation);
}

}  // namespace syncline::odbc
