#pragma once

#include <string>
#include <vector>

#include "config/options.h"
#include "data/table.h"

namespace syncline {

// Whether a --table or --exclude pattern takes in this table.
bool matches(const std::string& pattern, const TableName& table, const std::string& default_schema);
// Whether the options take in a base table of this name.
bool is_selected(const SyncOptions& options, const TableName& table, const std::string& default_schema);

// The chosen tables, by name. Views and the like come only when named in full, or when `fed_before`.
// Throws ErrorKind::Usage for a name that the source lacks.
std::vector<Table> select_tables(std::vector<Table> tables, const SyncOptions& options,
                                 const std::string& default_schema, const std::vector<TableName>& fed_before);

}  // namespace syncline
