#include "state/own_table.h"

#include <fmt/format.h>

#include "base/crash_point.h"

namespace syncline {

OwnTable::OwnTable(Target& target, std::string_view name, const std::vector<Part>& parts, size_t key_size,
                   const char* indexed)
    : target_(target), table_{.name = {"", std::string(kOwnPrefix).append(name)}}, key_size_(key_size) {
  Index key{.unique = true, .primary = true};
  for (const Part& part : parts) {
    const bool in_key = table_.columns.size() < key_size;
    Column& column =
        table_.columns.emplace_back(Column{.name = part.name, .type = Type::of(part.kind), .nullable = !in_key});
    if (in_key) key.columns.emplace_back(part.name);
    if (in_key && part.kind != Kind::Integer) column.type.length = 64;
  }
  table_.indexes = {key};
  table_ = target.schema().design(std::move(table_));
  if (indexed != nullptr) table_.indexes.push_back({.name = table_.name.name + "_by_" + indexed, .columns = {indexed}});
}

bool OwnTable::is_in(const std::vector<Table>& tables) const {
  return std::ranges::count(tables, table_.name, &Table::name) > 0;
}

void OwnTable::create() {
  Schema& schema = target_.schema();
  std::vector<SchemaChange> changes = {{.action = SchemaChange::Action::CreateTable}};
  for (const Index& index : table_.indexes) {
    if (!index.primary || !schema.traits().stored_in_key_order)
      changes.push_back({.action = SchemaChange::Action::AddIndex, .index = index});
  }
  Transaction transaction(target_);
  for (const SchemaChange& change : changes) {
    for (const std::string& statement : schema.statements(table_, change)) schema.apply(statement);
  }
  transaction.commit();
}

void OwnTable::drop() {
  Schema& schema = target_.schema();
  for (const std::string& statement : schema.statements(table_, {.action = SchemaChange::Action::DropTable}))
    schema.apply(statement);
}

void OwnTable::write(Operation operation, Rows rows) {
  if (rows.size() == 0) return;
  Destination destination{.table = &table_, .columns = table_.columns};
  for (size_t cell = 0; cell < key_size_; ++cell) destination.key.push_back(cell);
  try {
    target_.write(destination, operation, rows);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Refused) throw;
    throw Error(ErrorKind::Failed, fmt::format("cannot write to {}: {}", table_.name.name, error.what()), "",
                error.code());
  }
}

void OwnTable::read(const ReadRequest& request, const Visit& visit) const {
  target_.read(request, [&](Batch& batch) {
    for (size_t i = 0; i < batch.size(); ++i) visit(batch[i]);
  });
}

void OwnTable::read(const std::string& filter, const Visit& visit, bool locks, size_t width) const {
  ReadRequest request{.table = &table_, .columns = table_.columns, .filter = filter, .locks = locks};
  request.columns.resize(std::min(width, request.columns.size()));
  read(request, visit);
}

void OwnTable::read_keys(Rows keys, const Visit& visit) const {
  ReadRequest request{.table = &table_, .columns = table_.columns, .key_columns = table_.columns, .keys = keys};
  request.key_columns.resize(key_size_);
  if (keys.size() > 0) read(request, visit);
}

void Transaction::commit() {
  crash_point("before-commit");
  target_.commit();
  committed_ = true;
  crash_point("after-commit");
}

}  // namespace syncline
