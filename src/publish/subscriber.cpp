#include "publish/subscriber.h"

#include "base/strings.h"
#include "config/values.h"
#include "connector/target.h"
#include "publish/sums.h"

namespace syncline {
namespace {

template <class Setting>
Setting last_for(const std::vector<std::pair<std::string, Setting>>& entries, const TableName& table,
                 const Names& names) {
  Setting setting{};
  for (const auto& [pattern, value] : entries) {
    if (names.match(pattern, table)) setting = value;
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

MergeRules Publication::rules_for(const Table& table, const Names& names) const {
  MergeRules rules{.columns = table.columns};
  // In the order of the entries a pattern comes before the names that it takes in, and so they win. So does an entry
  // for a later name of the table.
  const auto choose = [&](Policy& chosen, const auto& takes_in) {
    const Names present{names.default_schema};
    for (const bool is_new : {false, true}) {
      for (const auto& [entry, text] : policies) {
        if (takes_in(names, entry, table.name) && is_new != takes_in(present, entry, names.all_of(table.name)[0]))
          chosen = static_cast<Policy>(parse_choice(text, kPolicies));
      }
    }
  };
  choose(rules.of_rows,
         [](const Names& among, const std::string& entry, const TableName& name) { return among.match(entry, name); });
  for (const Column& column : table.columns) {
    Policy& chosen = rules.policies.emplace_back(rules.of_rows);
    choose(chosen, [&](const Names& among, const std::string& entry, const TableName& name) {
      return among.match(entry, name, column.name);
    });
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

bool Subscriber::takes(const Table& table, const Names& names) const {
  const auto takes_in = [&](const std::string& pattern) { return names.match(pattern, table.name); };
  return table.base && !table.name.name.starts_with(kOwnPrefix) &&
         (settings.tables.empty() || std::ranges::any_of(settings.tables, takes_in)) &&
         std::ranges::none_of(settings.excludes, takes_in);
}

std::string Subscriber::filter_of(const TableName& table, const Names& names) const {
  return last_for(settings.filters, table, names);
}

Direction Subscriber::direction_of(const TableName& table, const Names& names) const {
  return last_for(settings.directions, table, names);
}

}  // namespace syncline
