#include "publish/names.h"

#include "sync/selection.h"
#include "sync/settings.h"

namespace syncline {

std::vector<TableName> Names::all_of(const TableName& table) const {
  std::vector<TableName> names = former.contains(table) ? former.at(table) : std::vector<TableName>();
  names.push_back(table);
  return names;
}

bool Names::match(const std::string& pattern, const TableName& table) const {
  return std::ranges::any_of(all_of(table),
                             [&](const TableName& name) { return matches(pattern, name, default_schema); });
}

bool Names::match(const std::string& entry, const TableName& table, const std::string& column) const {
  return entry.find('.') != std::string::npos && std::ranges::any_of(all_of(table), [&](const TableName& name) {
           return names_column(entry, name, column, default_schema);
         });
}

void note_rename(FormerNames& former, const TableName& from, const TableName& to) {
  if (former.contains(to) && former[to].back() == from && !former.contains(from)) return;
  std::vector<TableName> names = Names{.former = former}.all_of(from);
  former.erase(from);
  former[to] = std::move(names);
}

}  // namespace syncline
