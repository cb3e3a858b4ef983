#pragma once

#include <optional>
#include <string>

#include "data/table.h"

// A table's topic is PREFIX.TABLE, or PREFIX.SCHEMA.TABLE.

namespace syncline::kafka {

constexpr auto kDefaultSchema = "public";
constexpr size_t kMostTopicBytes = 249;

bool is_prefix(std::string_view text);
// Each character that a topic cannot have becomes an underscore, as in Debezium. So does a dot.
std::string as_topic_part(std::string_view name);
std::string topic_of(const std::string& prefix, const TableName& table);
// Empty for a topic that is not under the prefix.
std::optional<TableName> table_of(const std::string& prefix, std::string_view topic);

}  // namespace syncline::kafka
