#include "publish/subscriber.h"

#include "base/strings.h"
#include "config/values.h"
#include "connector/target.h"
#include "publish/sums.h"
#include "sync/selection.h"
#include "sync/settings.h"

namespace syncline {
namespace {

template <class Setting>
Setting last_for(const std::vector<std::pair<std::string, Setting>>& entries, const TableName& table,
                 const std::string& default_schema) {
  Setting setting{};
  for (const auto& [pattern, value] : entries) {
    if (matches(pattern, table, default_schema)) setting = value;
  }
  return setting;
}

}  // namespace

std::string key_of(const TableName& table) {
  const auto part = [](const std::string& name) {
    return name.find_first_of(".\"") == std::string::npos ? name : enclosed(name, '"');
  };
  return table.schema.empty() ? part(table.name) : part(table.schema) + "." + part(table.name);
}

MergeRules Publication::rules_for(const Table& table, const std::string& default_schema) const {
  MergeRules rules{.columns = table.columns};
  const auto policy = [](const std::string& text) { return static_cast<Policy>(parse_choice(text, kPolicies)); };
  for (const auto& [entry, text] : policies) {  // in this order, a pattern comes before the names that it takes in
    if (matches(entry, table.name, default_schema)) rules.of_rows = policy(text);
  }
  for (const Column& column : table.columns) {
    Policy& chosen = rules.policies.emplace_back(rules.of_rows);
    for (const auto& [entry, text] : policies) {
      if (entry.find('.') != std::string::npos && names_column(entry, table.name, column.name, default_schema))
        chosen = policy(text);
    }
    const bool in_key =
        table.natural_key() != nullptr && std::ranges::count(table.natural_key()->columns, column.name) > 0;
    const bool refers = std::ranges::any_of(
        table.foreign_keys, [&](const ForeignKey& key) { return std::ranges::count(key.columns, column.name) > 0; });
    if (chosen == Policy::Sum && (in_key || refers || !can_be_summed(column.type))) chosen = Policy::Latest;
  }
  if (rules.of_rows == Policy::Sum) rules.of_rows = Policy::Latest;
  return rules;
}

bool Gap::holds(const JournalPart& part) const {
  const auto takes_in = [&](const auto& stretch) {
    return stretch.first <= part.serial && part.serial <= stretch.second;
  };
  return part.ordinal > replayed && (part.is_export || std::ranges::any_of(batches, takes_in));
}

bool Subscriber::takes(const Table& table, const std::string& default_schema) const {
  const auto takes_in = [&](const std::string& pattern) { return matches(pattern, table.name, default_schema); };
  return table.base && !table.name.name.starts_with(kOwnPrefix) &&
         (settings.tables.empty() || std::ranges::any_of(settings.tables, takes_in)) &&
         std::ranges::none_of(settings.excludes, takes_in);
}

std::string Subscriber::filter_of(const TableName& table, const std::string& default_schema) const {
  return last_for(settings.filters, table, default_schema);
}

Direction Subscriber::direction_of(const TableName& table, const std::string& default_schema) const {
  return last_for(settings.directions, table, default_schema);
}

}  // namespace syncline
