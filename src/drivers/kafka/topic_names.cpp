#include "drivers/kafka/topic_names.h"

#include "base/strings.h"

namespace syncline::kafka {
namespace {

bool is_allowed(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
}

}  // namespace

bool is_prefix(std::string_view text) {
  return text.size() <= 100 && std::ranges::all_of(text, [](char c) { return is_allowed(c) || c == '.'; });
}

std::string as_topic_part(std::string_view name) {
  std::string part;
  for (const char c : name) {
    if (starts_character(c)) part += is_allowed(c) ? c : '_';
  }
  return part;
}

std::string topic_of(const std::string& prefix, const TableName& table) {
  return prefix + "." + (table.schema.empty() ? "" : as_topic_part(table.schema) + ".") + as_topic_part(table.name);
}

std::optional<TableName> table_of(const std::string& prefix, std::string_view topic) {
  if (!topic.starts_with(prefix + ".") || topic.ends_with('.')) return std::nullopt;
  topic.remove_prefix(prefix.size() + 1);
  const size_t dot = topic.rfind('.');
  if (dot == std::string_view::npos) return TableName{"", std::string(topic)};
  const std::string schema(topic.substr(0, dot));
  return TableName{schema == kDefaultSchema ? "" : schema, std::string(topic.substr(dot + 1))};
}

}  // namespace syncline::kafka
