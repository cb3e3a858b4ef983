#include "state/table_record.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "data/row_codec.h"

namespace syncline {

// NOLINTBEGIN(misc-use-internal-linkage): the library finds these by argument-dependent look-up
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableName, schema, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ColumnRecord, source, target, source_type, nullable)

void to_json(nlohmann::json& json, const Deletes& deletes) { json = name_of(deletes); }
void from_json(const nlohmann::json& json, Deletes& deletes) { deletes = parse_deletes(json.get<std::string>()); }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TableRecord, source_address, source_database, source_table,
                                                target_table, columns, key, key_named, deletes, created)
// NOLINTEND(misc-use-internal-linkage)

std::string TableRecord::id() const {
  return fmt::format("{:016x}", hash_64(target_table.schema + '\0' + target_table.name));
}

void TableRecord::save(StateStore& store) const {
  store.put_table(id(), nlohmann::json(*this).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
}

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
