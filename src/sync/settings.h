#pragma once

#include <string>
#include <vector>

#include "config/options.h"
#include "state/table_record.h"

namespace syncline {

// What a table's settings are in this run: the job's, over those that it remembers. A table that is new to the target
// starts with what all `siblings`, the other tables from its source, have in common, and with the masks of any.
Settings settings_for(const TableName& table, const SyncOptions& options, const std::string& default_schema,
                      const TableRecord* remembered, const std::vector<const TableRecord*>& siblings);

// The same, with what concerns other tables left out and each column under its own name.
TableOptions options_for(const Table& table, const Settings& settings, const std::string& default_schema);

// Whether an entry of the settings, NAME or TABLE.NAME, stands for this column. Case does not count: a mask that
// missed its column for that would leak it.
bool names_column(const std::string& entry, const TableName& table, const std::string& column,
                  const std::string& default_schema);

// Throws ErrorKind::Usage if the job names a column or a table that is not among the chosen.
void check_settings(const SyncOptions& options, const std::vector<Table>& chosen, const std::string& default_schema,
                    const std::vector<const TableRecord*>& records);

}  // namespace syncline
