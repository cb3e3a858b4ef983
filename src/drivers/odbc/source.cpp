// ODBC has no snapshot that every database offers without holding up its writers, so each read stands alone.

#include <fmt/core.h>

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
  std::vector<Table> snapshot() override { return read_catalog(connection_, true); }
  void release() override {}
  void renew() override {}
  bool has_moved(const Table& /*table*/) override { return true; }

  std::string layout(const Table& table) override {
    return sql::joined(table.columns, ",", [](const Column& column) { return column.name + " " + column.type.native; });
  }
  Definitions definitions(const std::vector<TableName>& tables) override {
    Definitions definitions;
    for (const Table& table : read_catalog(connection_, false)) {
      if (tables.empty() || std::ranges::count(tables, table.name) > 0) definitions[table.name] = layout(table);
    }
    return definitions;
  }

  void check_access(const Table& table, const std::string& filter) override {
    if (filter.empty()) return;
    sql::check_filter([&] { query(table, "SELECT 1", "WHERE 1 = 0 AND " + sql::filter_condition(filter)); });
  }
  std::vector<std::string> other_objects() override {
    return {"whatever ODBC does not show: defaults, foreign keys and triggers"};
  }
  void read(const ReadRequest& request, const BatchSink& sink) override { read_rows(connection_, request, sink); }
  Cursors* cursors() override { return &cursors_; }

 private:
  sql::TextRows query(const Table& table, const std::string& select, const std::string& rest) {
    return connection_.query(fmt::format("{} FROM {} {}", select, connection_.quote_table(table.name), rest));
  }

  Address address_;
  Connection connection_;
  sql::SqlCursors cursors_{connection_,
                           {"", std::bind_front(&OdbcSource::query, this), std::string(connection_.dialect().nth_row)}};
};

}  // namespace

std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation) {
  return std::make_unique<OdbcSource>(address, cancellation);
}

}  // namespace syncline::odbc
