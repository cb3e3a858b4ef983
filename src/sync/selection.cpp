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
  std::vector<std::string> known;
  for (const Table& table : tables) {
    known.push_back(table.name.display());
    if (table.name.name == pattern) hint = "Did you mean " + known.back() + "?";
  }
  const std::string nearest = did_you_mean(pattern, known);
  throw Error(ErrorKind::Usage, fmt::format("no table in the source matches {}", without_credentials(pattern)),
              nearest.empty() ? hint : nearest);
}

void add_new(std::vector<std::string>& to, const std::vector<std::string>& patterns) {
  for (const std::string& pattern : patterns) {
    if (std::ranges::count(to, pattern) == 0) to.push_back(pattern);
  }
}

}  // namespace

bool matches(const std::string& pattern, const TableName& table, const std::string& default_schema) {
  const auto fits = [&](const std::string& name) { return fnmatch(pattern.c_str(), name.c_str(), 0) == 0; };
  // Without the dot, p* would take in every table of the schema "public".
  return names(pattern, table, default_schema) || fits(table.display()) ||
         (pattern.find('.') != std::string::npos && fits(qualified(table, default_schema)));
}

Selection::Selection(const SyncOptions& options, std::string default_schema, std::vector<const TableRecord*> records,
                     bool as_before)
    : options_(options),
      default_schema_(std::move(default_schema)),
      records_(std::move(records)),
      chooses_(options.complete || !options.tables.empty()),
      tables_(options.tables),
      excludes_(options.excludes) {
  for (const TableRecord* record : records_) add_new(earlier_excludes_, record->excludes);
  if (chooses_) return;
  add_new(excludes_, earlier_excludes_);
  for (const TableRecord* record : records_) {
    if (as_before) add_new(tables_, record->tables.empty() ? std::vector<std::string>{"*"} : record->tables);
  }
}

bool Selection::was_fed(const TableName& table) const {
  return std::ranges::count(records_, table, &TableRecord::source_table) > 0;
}

bool Selection::takes(const TableName& table) const {
  const auto takes_in = [&](const std::string& pattern) { return matches(pattern, table, default_schema_); };
  if (!chooses_ && was_fed(table)) return std::ranges::none_of(options_.excludes, takes_in);
  return (tables_.empty() || std::ranges::any_of(tables_, takes_in)) && std::ranges::none_of(excludes_, takes_in);
}

bool Selection::within_reach(const Table& table) const {
  return !table.name.name.starts_with(kOwnPrefix) &&
         (table.base || was_fed(table.name) || std::ranges::any_of(tables_, [&](const std::string& pattern) {
            return names(pattern, table.name, default_schema_);
          }));
}

std::vector<Table> Selection::choose(std::vector<Table> tables) const {
  std::ranges::sort(tables, {}, &Table::name);
  const auto check = [&](const std::string& pattern, bool must_be_copied, const char* hint) {
    const auto fits = [&](const Table& table) {
      return (!must_be_copied || within_reach(table)) && matches(pattern, table.name, default_schema_);
    };
    const auto was_there = [&](const TableRecord* record) {
      return matches(pattern, record->source_table, default_schema_);
    };
    if (std::ranges::none_of(tables, fits) && std::ranges::none_of(records_, was_there))
      unknown_table(pattern, tables, hint);
  };
  for (const std::string& pattern : options_.tables)
    check(pattern, true, "Check its spelling, and that the source's user may see it. Name a view in full.");
  // A mistyped name would copy the very table or column that should stay behind.
  for (const std::string& pattern : options_.excludes) {
    if (pattern.find_first_of("*?[") == std::string::npos)
      check(pattern, false, "Check its spelling. For a table that comes and goes, end the name with *.");
  }
  for (const auto& entry : options_.by_table) check(entry.first, false, "Check its spelling under overrides.");
  std::erase_if(tables, [&](const Table& table) { return !chooses(table); });
  return tables;
}

std::vector<std::string> Selection::remarks(const std::vector<Table>& tables) const {
  std::vector<std::string> remarks;
  for (const TableRecord* record : records_) {
    if (std::ranges::count(tables, record->source_table, &Table::name) > 0 || !takes(record->source_table)) continue;
    remarks.push_back(record->source_table.display() +
                      " is gone from the source, or hidden from its user; its copy is kept");
  }
  for (const Table& table : tables) {
    if (table.elsewhere && records_.empty() && takes(table.name) && !within_reach(table)) {
      remarks.push_back(table.name.display() +
                        " is a virtual or foreign table, and is copied only if --table names it");
    }
  }
  return remarks;
}

void Selection::remember(TableRecord& record) const {
  if (chooses_) record.tables = tables_;
  record.excludes = excludes_;
  // Naming some tables says nothing about the others.
  if (options_.complete || std::ranges::count(options_.tables, "*") > 0) return;
  add_new(record.excludes, earlier_excludes_);
}

}  // namespace syncline
