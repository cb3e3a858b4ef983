#include "drivers/sql/installer.h"

#include <fmt/format.h>

#include <map>

#include "connector/target.h"
#include "data/row_codec.h"

namespace syncline::sql {
namespace {

std::string prefix_of(Tag tag) { return fmt::format("{}{:012x}_", kOwnPrefix, tag); }

bool is_stamping(const std::string& trigger) { return trigger.starts_with(kStamp); }

}  // namespace

const std::vector<SqlInstaller::Present>& SqlInstaller::present() {
  if (!present_) present_ = list_triggers();
  return *present_;
}

template <class Test>
std::vector<std::string> SqlInstaller::drop_if(const Test& test) {
  std::vector<std::string> statements;
  for (const Present& trigger : present()) {
    if (test(trigger)) statements.push_back(drop_trigger(trigger.name));
  }
  return statements;
}

Installation SqlInstaller::examine(const Watch& watch) {
  Installation installation;
  const std::vector<Trigger> triggers = triggers_for(watch, installation);
  if (!installation.obstacle.empty()) return {.obstacle = installation.obstacle};
  const std::string prefix = watch.stamps ? fmt::format("{}_", kStamp) : prefix_of(watch.tag());
  std::map<std::string, const Trigger*> missing;
  for (const Trigger& trigger : triggers)
    missing[fmt::format("{}{:016x}", prefix, hash_64(trigger.statements[0] + trigger.table.display()))] = &trigger;

  std::vector<std::string>& statements = installation.statements;
  statements = drop_if([&](const Present& trigger) {
    const auto wanted = missing.find(trigger.name);
    if (wanted == missing.end())
      return trigger.name.starts_with(prefix) && (!watch.stamps || trigger.table == watch.table->name);
    if (!trigger.enabled || trigger.table != wanted->second->table) return true;
    installation.version += " " + trigger.version;
    missing.erase(wanted);
    return false;
  });
  if (watch.stamps && watch.table->column(kStamp) == nullptr) statements.push_back(add_stamp(*watch.table));
  for (const auto& [name, trigger] : missing) {
    for (std::string statement : trigger->statements) {
      for (size_t at = 0; (at = statement.find(kName, at)) != std::string::npos;) statement.replace(at, 1, name);
      statements.push_back(std::move(statement));
    }
  }
  return installation;
}

std::vector<TableName> SqlInstaller::tables_with(Tag tag) {
  std::vector<TableName> tables;
  for (const Present& trigger : present()) {
    if (trigger.name.starts_with(prefix_of(tag))) tables.push_back(trigger.table);
  }
  return tables;
}

std::vector<std::string> SqlInstaller::trigger_removal(Tag tag) {
  return drop_if([prefix = prefix_of(tag)](const Present& trigger) { return trigger.name.starts_with(prefix); });
}

std::vector<std::string> SqlInstaller::stamp_removal(const Table& table) {
  std::vector<std::string> statements = drop_if([&](const Present& trigger) {
    return is_stamping(trigger.name) && (trigger.table == table.name || trigger.table.name.empty());
  });
  if (table.column(kStamp) != nullptr) statements.push_back(drop_stamp(table));
  return statements;
}

std::string SqlInstaller::drop_stamp(const Table& table) const {
  return fmt::format("ALTER TABLE {} DROP COLUMN {}", session_.quote_table(table.name), kStamp);
}

std::vector<std::string> SqlInstaller::history_removal() {
  std::vector<std::string> statements = drop_if([](const Present& trigger) { return !is_stamping(trigger.name); });
  for (const std::string& name : history_tables())
    statements.push_back("DROP TABLE IF EXISTS " + own_table(session_, name));
  return statements;
}

}  // namespace syncline::sql
