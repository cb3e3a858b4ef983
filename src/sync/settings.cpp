#include "sync/settings.h"

#include <fmt/format.h>

#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "sync/selection.h"

namespace syncline {
namespace {

Settings inherited(const TableName& table, const std::string& default_schema,
                   const std::vector<const TableRecord*>& siblings) {
  if (siblings.empty()) return {};
  Settings common = siblings[0]->settings;
  for (const char* name : {"key", "target-table"}) common.erase(name);
  Settings hiding;
  for (const TableRecord* sibling : siblings) {
    std::erase_if(common, [&](const auto& entry) {
      return !sibling->settings.contains(entry.first) || sibling->settings.at(entry.first) != entry.second;
    });
    // A filter was meant for this table only if the run that gave it would have chosen this table.
    const auto chooses = [&](const std::string& pattern) { return matches(pattern, table, default_schema); };
    if (!sibling->tables.empty() && std::ranges::none_of(sibling->tables, chooses)) {
      for (const char* name : {"where", "columns"}) common.erase(name);
    }
    for (const char* name : {"mask", "drop-columns"}) {
      if (sibling->settings.contains(name)) hiding = combined(hiding, {{name, sibling->settings.at(name)}});
    }
  }
  return combined(common, hiding);
}

// The column that is spelled exactly so comes first.
std::vector<std::string> columns_named(const std::string& entry, const Table& table,
                                       const std::string& default_schema) {
  std::vector<std::string> names;
  for (const Column& column : table.columns) {
    if (!names_column(entry, table.name, column.name, default_schema)) continue;
    names.insert(entry.ends_with(column.name) ? names.begin() : names.end(), column.name);
  }
  return names;
}

void check_columns(const Settings& settings, const std::vector<const Table*>& tables, const std::string& default_schema,
                   const std::vector<const TableRecord*>& records) {
  const TableOptions options = TableOptions::from(combined({}, settings));
  std::vector<std::string> all;
  for (const Table* table : tables) {
    for (const Column& column : table->columns) all.push_back(column.name);
  }
  const auto check = [&](const char* option, const std::string& entry) {
    const auto has_it = [&](const Table* table) { return !columns_named(entry, *table, default_schema).empty(); };
    // A hidden column that has vanished stops its table alone.
    const auto had_it = [&](const TableRecord* record) {
      const auto is_it = [&](const std::string& name) {
        return names_column(entry, record->source_table, name, default_schema);
      };
      return std::ranges::any_of(record->hidden, is_it) ||
             std::ranges::any_of(record->retired, is_it, &ColumnRecord::source);
    };
    if (std::ranges::any_of(tables, has_it) || std::ranges::any_of(records, had_it)) return;
    const std::string nearest = did_you_mean(entry, all);
    throw Error(
        ErrorKind::Usage, fmt::format("no chosen table has the column {}, which --{} names", entry, option),
        nearest.empty() && tables.size() == 1 ? fmt::format("Its columns are {}.", fmt::join(all, ", ")) : nearest);
  };
  for (const std::string& entry : options.key) check("key", entry);
  for (const std::string& entry : options.columns) check("columns", entry);
  for (const std::string& entry : options.drop_columns) check("drop-columns", entry);
  for (const auto& entry : options.masks) check("mask", entry.first);
  for (const auto& entry : options.renames) check("rename", entry.first);
  for (const auto& entry : options.types) check("type", entry.first);
  if (!options.target_table.empty() && tables.size() > 1) {
    throw Error(ErrorKind::Usage, fmt::format("--target-table names one table, but {} are chosen", tables.size()),
                "Choose one with --table.");
  }
}

}  // namespace

bool names_column(const std::string& entry, const TableName& table, const std::string& column,
                  const std::string& default_schema) {
  const std::string wanted = lowercase(entry);
  const std::string full = (table.schema.empty() ? default_schema : table.schema) + "." + table.name + "." + column;
  return wanted == lowercase(column) || wanted == lowercase(table.display() + "." + column) ||
         wanted == lowercase(full);
}

Settings settings_for(const TableName& table, const SyncOptions& options, const std::string& default_schema,
                      const TableRecord* remembered, const std::vector<const TableRecord*>& siblings) {
  Settings given = options.each_table;
  for (const auto& [pattern, settings] : options.by_table) {
    if (!matches(pattern, table, default_schema)) continue;
    for (const auto& [name, values] : settings) given[name].insert(given[name].end(), values.begin(), values.end());
  }
  Settings earlier;
  if (!options.complete)
    earlier = remembered != nullptr ? remembered->settings : inherited(table, default_schema, siblings);
  // A cursor that is named now is meant to be used.
  if (given.contains("cursor") && !given["cursor"].back().empty()) earlier.erase("capture");
  Settings settings = combined(earlier, given);
  const TableOptions now = TableOptions::from(settings);
  if (!now.full_ddl) return settings;
  if (now.deletes == Deletes::Ignore || (!given["deletes"].empty() && now.deletes == Deletes::Soft)) {
    throw Error(ErrorKind::Usage, "--ddl full needs hard deletes: a row that stayed would block its unique values",
                "Give --deletes hard.");
  }
  return combined(settings, {{"deletes", {"hard"}}});
}

TableOptions options_for(const Table& table, const Settings& settings, const std::string& default_schema) {
  TableOptions options = TableOptions::from(settings);
  const auto resolve_map = [&](std::map<std::string, std::string>& by_column, size_t most) {
    std::map<std::string, std::string> resolved;
    for (const auto& [entry, value] : by_column) {
      std::vector<std::string> names = columns_named(entry, table, default_schema);
      names.resize(std::min(names.size(), most));
      for (const std::string& name : names) {
        if (entry.size() > name.size() || !resolved.contains(name)) resolved[name] = value;  // with its table, it wins
      }
    }
    by_column = std::move(resolved);
  };
  const auto resolve_list = [&](std::vector<std::string>& entries, size_t most) {
    for (const std::string& entry : std::exchange(entries, {})) {
      const std::vector<std::string> names = columns_named(entry, table, default_schema);
      std::copy_n(names.begin(), std::min(names.size(), most), std::back_inserter(entries));
    }
  };
  resolve_map(options.masks, table.columns.size());
  resolve_map(options.renames, 1);
  resolve_map(options.types, 1);
  resolve_list(options.drop_columns, table.columns.size());
  const size_t key_size = options.key.size();
  resolve_list(options.key, 1);
  if (options.key.size() != key_size) options.key.clear();
  // A list that names only other tables' columns says nothing about this one.
  const bool listed = std::ranges::any_of(options.columns, [&](const std::string& entry) {
    return entry.find('.') == std::string::npos || lowercase(entry).starts_with(lowercase(table.name.display()) + ".");
  });
  resolve_list(options.columns, 1);
  if (listed && options.columns.empty()) {
    throw Error(ErrorKind::Usage, "it has none of the columns of --columns",
                "Write them as TABLE.COLUMN, or leave the table out.");
  }
  return options;
}

void check_settings(const SyncOptions& options, const std::vector<Table>& chosen, const std::string& default_schema,
                    const std::vector<const TableRecord*>& records) {
  const auto matching = [&](const std::string& pattern) {
    std::vector<const Table*> tables;
    for (const Table& table : chosen) {
      if (matches(pattern, table.name, default_schema)) tables.push_back(&table);
    }
    return tables;
  };
  if (!chosen.empty()) check_columns(options.each_table, matching("*"), default_schema, records);
  for (const auto& [pattern, settings] : options.by_table) {
    const std::vector<const Table*> tables = matching(pattern);
    if (!tables.empty()) check_columns(settings, tables, default_schema, records);
  }
}

}  // namespace syncline
