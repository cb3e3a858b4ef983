#include "state/table_record.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "data/row_codec.h"

namespace syncline {

// NOLINTBEGIN(misc-use-internal-linkage): the library finds these by argument-dependent look-up
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableName, schema, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ColumnRecord, source, target, source_type, nullable, treatment,
                                                fallback)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TableRecord, source_address, source_database, source_table,
                                                target_table, settings, tables, excludes, columns, retired,
                                                source_columns, hidden, key, made, created)
// NOLINTEND(misc-use-internal-linkage)

std::string TableRecord::id() const {
  return fmt::format("{:016x}", hash_64(target_table.schema + '\0' + target_table.name));
}

const ColumnRecord* TableRecord::column(const std::string& source) const {
  const auto found = std::ranges::find(columns, source, &ColumnRecord::source);
  return found == columns.end() ? nullptr : &*found;
}

std::vector<std::string> TableRecord::target_names(const std::vector<std::string>& sources) const {
  std::vector<std::string> names;
  for (const std::string& source : sources) {
    const ColumnRecord* found = column(source);
    if (found == nullptr) return {};
    names.push_back(found->target);
  }
  return names;
}

bool TableRecord::has_made(const std::string& name, bool foreign_key) const {
  return std::ranges::any_of(made, [&](const auto& entry) {
    return entry.second == name && entry.first.starts_with("foreign") == foreign_key;
  });
}

std::string TableRecord::encode() const {
  return nlohmann::json(*this).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

void TableRecord::save(StateStore& store) const { store.put_table(id(), encode()); }

std::uint64_t TableRecord::fingerprint() const { return hash_64(encode()); }

void check_format(StateStore& store) {
  if (const int format = store.format(); format > kFormatVersion) {
    throw Error(ErrorKind::Failed,
                fmt::format("the target's bookkeeping has format {}, and this release knows only up to {}", format,
                            kFormatVersion),
                "Upgrade Syncline.");
  }
}

std::vector<StoredRecord> load_records(StateStore& store) {
  check_format(store);
  std::vector<StoredRecord> records;
  for (const StoredTable& stored : store.tables()) {
    try {
      records.push_back({nlohmann::json::parse(stored.definition).get<TableRecord>(), stored.epoch});
    } catch (const nlohmann::json::exception&) {
      throw Error(ErrorKind::Failed, fmt::format("row {} of _syncline_tables in the target is damaged", stored.id),
                  "Restore it from a backup, or drop the tables whose names start with _syncline_.");
    }
  }
  return records;
}

}  // namespace syncline
