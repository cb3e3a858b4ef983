#include "publish/bindings.h"

#include <fmt/format.h>

namespace syncline {

void check_policies(const std::map<std::string, std::string>& policies, const std::vector<Table>& tables,
                    const Names& names) {
  for (const auto& [entry, policy] : policies) {
    bool found = policy.empty();
    for (const Table& table : tables) {
      found = found || names.match(entry, table.name);
      for (const Column& column : table.columns) {
        if (!names.match(entry, table.name, column.name)) continue;
        found = true;
        const MergeRules rules = Publication{.policies = {{entry, "sum"}}}.rules_for(table, names);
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
    return std::ranges::none_of(tables, [&](const Table& t) { return desk.names.match(pattern, t.name); });
  });
  const auto newcomer = std::ranges::find_if(tables, [&](const Table& table) {
    return subscriber.takes(table, desk.names) && desk.watcher.watched().contains(table.name) &&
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

void follow_rename(PublisherStore& store, Subscriber& subscriber, const Shared& table) {
  Progress& progress = subscriber.progress;
  const std::string name = key_of(table.name());
  for (const TableName& former : table.former_names) {
    if (!progress.layouts.contains(key_of(former))) continue;
    store.update(subscriber, [&] {
      progress.layouts[name] = progress.layouts.extract(key_of(former)).mapped();
      if (auto highest = progress.highest_keys.extract(key_of(former))) progress.highest_keys[name] = highest.mapped();
      std::vector<Conflict> conflicts;
      store.conflicts.list(false, [&](const Conflict& conflict) {
        if (conflict.subscriber == subscriber.name && conflict.table == former)
          conflicts.emplace_back(conflict).table = table.name();
      });
      store.conflicts.replace(conflicts);
    });
  }
}

}  // namespace syncline
