#include "publish/bindings.h"

#include <fmt/format.h>

#include "sync/selection.h"
#include "sync/settings.h"

namespace syncline {

void check_policies(const std::map<std::string, std::string>& policies, const std::vector<Table>& tables,
                    const std::string& schema) {
  for (const auto& [entry, policy] : policies) {
    bool found = policy.empty();
    for (const Table& table : tables) {
      found = found || matches(entry, table.name, schema);
      for (const Column& column : table.columns) {
        if (entry.find('.') == std::string::npos || !names_column(entry, table.name, column.name, schema)) continue;
        found = true;
        const MergeRules rules = Publication{.policies = {{entry, "sum"}}}.rules_for(table, schema);
        if (policy == "sum" && rules.policies[&column - table.columns.data()] != Policy::Sum)
          throw Error(ErrorKind::Usage, fmt::format("{} cannot be summed: it is no number, or part of a key", entry));
      }
    }
    if (!found)
      throw Error(ErrorKind::Usage, fmt::format("the publisher has no table or column {}", entry),
                  fmt::format("Write TABLE or TABLE.COLUMN. After a rename or a drop, end the old policy and set any "
                              "new one with: syncline publish PUBLISHER --on-conflict {}=",
                              entry));
  }
}

std::set<std::string> matching_patterns(const Desk& desk, const Subscriber& subscriber) {
  const SubscriberSettings& settings = subscriber.settings;
  const std::vector<Table>& tables = desk.watcher.tables();
  std::set<std::string> patterns(settings.excludes.begin(), settings.excludes.end());
  for (const auto& entry : settings.filters) patterns.insert(entry.first);
  for (const auto& entry : settings.directions) patterns.insert(entry.first);
  std::erase_if(patterns, [&](const std::string& pattern) {
    return std::ranges::none_of(tables, [&](const Table& t) { return matches(pattern, t.name, desk.default_schema); });
  });
  const auto newcomer = std::ranges::find_if(tables, [&](const Table& table) {
    return subscriber.takes(table, desk.default_schema) && desk.watcher.watched().contains(table.name) &&
           !subscriber.progress.layouts.contains(key_of(table.name));
  });
  for (const std::string& pattern : subscriber.progress.patterns) {
    if (newcomer == tables.end() || patterns.contains(pattern)) continue;
    throw Error(ErrorKind::Held,
                fmt::format("its filter, direction or exclusion for {} matches no table now, and {} is new", pattern,
                            newcomer->name.display()),
                "Rename the table back, or remove the subscriber and add it with --adopt and the new name.");
  }
  return patterns;
}

}  // namespace syncline
