#include "sync/selection.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include "base/address.h"
#include "base/error.h"
#include "base/strings.h"
#include "connector/target.h"

namespace syncline {
namespace {

std::string qualified(const TableName& table, const std::string& default_schema) {
  return (table.schema.empty() ? default_schema : table.schema) + "." + table.name;
}

bool names(const std::string& pattern, const TableName& table, const std::string& default_schema) {
  return pattern == table.display() || pattern == qualified(table, default_schema);
}

[[noreturn]] void unknown_table(const std::string& pattern, const std::vector<Table>& tables, std::string hint) {
  const auto distance = [&](const Table& table) {
    return std::min(edit_distance(lowercase(pattern), lowercase(table.name.display())),
                    edit_distance(lowercase(pattern), lowercase(table.name.name)));
  };
  const auto nearest = std::ranges::min_element(tables, {}, distance);
  if (nearest != tables.end() && distance(*nearest) <= 1 + pattern.size() / 4) {
    hint = fmt::format("Did you mean {}?", nearest->name.display());
  }
  throw Error(ErrorKind::Usage, fmt::format("no table in the source matches {}", without_credentials(pattern)), hint);
}

}  // namespace

bool matches(const std::string& pattern, const TableName& table, const std::string& default_schema) {
  const auto fits = [&](const std::string& name) { return fnmatch(pattern.c_str(), name.c_str(), 0) == 0; };
  // Without the dot, p* would take in every table of the schema "public".
  return names(pattern, table, default_schema) || fits(table.display()) ||
         (pattern.find('.') != std::string::npos && fits(qualified(table, default_schema)));
}

bool is_selected(const SyncOptions& options, const TableName& table, const std::string& default_schema) {
  const auto takes_in = [&](const std::string& pattern) { return matches(pattern, table, default_schema); };
  return (options.tables.empty() || std::ranges::any_of(options.tables, takes_in)) &&
         std::ranges::none_of(options.excludes, takes_in);
}

std::vector<Table> select_tables(std::vector<Table> tables, const SyncOptions& options,
                                 const std::string& default_schema, const std::vector<TableName>& fed_before) {
  std::erase_if(tables, [](const Table& table) { return table.name.name.starts_with(kOwnPrefix); });
  std::ranges::sort(tables, {}, &Table::name);
  const auto within_reach = [&](const Table& table) {
    return table.base || std::ranges::count(fed_before, table.name) > 0 ||
           std::ranges::any_of(options.tables,
                               [&](auto& pattern) { return names(pattern, table.name, default_schema); });
  };
  for (const std::string& pattern : options.tables) {
    if (std::ranges::none_of(tables,
                             [&](auto& t) { return within_reach(t) && matches(pattern, t.name, default_schema); })) {
      unknown_table(pattern, tables, "Check its spelling, and that the source's user may see it. Name a view in full.");
    }
  }
  // A mistyped name would copy the very table that should stay behind.
  for (const std::string& pattern : options.excludes) {
    if (pattern.find_first_of("*?[") == std::string::npos &&
        std::ranges::none_of(tables, [&](const Table& table) { return names(pattern, table.name, default_schema); })) {
      unknown_table(pattern, tables, "Check its spelling. For a table that comes and goes, end the name with *.");
    }
  }
  std::erase_if(tables,
                [&](auto& table) { return !within_reach(table) || !is_selected(options, table.name, default_schema); });
  return tables;
}

}  // namespace syncline
