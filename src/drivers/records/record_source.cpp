#include "drivers/records/record_source.h"

#include "base/strings.h"

namespace syncline::records {

std::vector<Table> RecordSource::snapshot() {
  tables_.clear();
  reading_ = {};
  gather(*briefing_, reading_);
  std::vector<Table> tables;
  const Error* failure = nullptr;
  bool has_any = false;
  for (const auto& [name, readable] : tables_) {
    tables.push_back(readable.table);
    if (readable.error && failure == nullptr) failure = &*readable.error;
    has_any = has_any || readable.read;
  }
  // Otherwise a --key would be blamed for naming no column.
  if (failure != nullptr && !has_any) throw Error(*failure);
  return tables;
}

void RecordSource::add(const Table& table, const std::function<std::optional<Readable>()>& make) {
  std::optional<Readable> readable = Readable{.table = table};
  if (table.columns.empty()) readable->table.columns = {{.name = "c1"}};
  try {
    if (briefing_->takes(table)) readable = make();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Failed && error.kind() != ErrorKind::Usage) throw;
    readable->error = error;
  }
  if (readable) put(std::move(*readable));
}

void RecordSource::put(Readable readable) {
  const TableName name = readable.table.name;
  tables_[name] = std::move(readable);
}

void RecordSource::add_silent(const TableName& table, const std::vector<std::string>& columns) {
  Table listed{.name = table};
  for (const std::string& name : columns) listed.columns.push_back({.name = name});
  put({std::move(listed)});
  reading_.silent.insert(table);
}

void RecordSource::check_access(const Table& table, const std::string& filter) {
  if (const std::optional<Error>& error = tables_.at(table.name).error) throw Error(*error);
  if (!filter.empty())
    throw Error(ErrorKind::Usage, "--where needs a database as the source", "Drop rows with --transform instead.");
}

void RecordSource::read(const ReadRequest& request, const BatchSink& sink) {
  tables_.at(request.table->name).read(request, sink);
}

std::vector<size_t> key_cells(const std::vector<std::string>& key, const TableName& table,
                              const std::vector<std::string>& columns) {
  std::vector<size_t> cells;
  for (const std::string& entry : key) {
    auto found = std::ranges::find(columns, entry);
    if (found == columns.end()) {
      found = std::ranges::find_if(columns, [&](const std::string& name) {
        return lowercase(entry) == lowercase(name) || lowercase(entry) == lowercase(table.display() + "." + name);
      });
    }
    if (found == columns.end()) return {};
    cells.push_back(found - columns.begin());
  }
  return cells;
}

}  // namespace syncline::records
