#include "sync/planner.h"

#include <fmt/format.h>

#include "base/error.h"
#include "sync/evolve.h"

namespace syncline {
namespace {

void choose_key(TablePlan& plan, const TableOptions& options) {
  TableRecord& record = plan.record;
  const auto in_source = [&](const std::string& name) { return plan.source.column(name) != nullptr; };
  if (options.key && std::ranges::all_of(*options.key, in_source)) {
    record.key = *options.key;
    record.key_named = true;
  } else if (!record.key_named) {
    const Index* natural = plan.source.natural_key();
    record.key = natural == nullptr ? std::vector<std::string>() : natural->columns;
  }
}

}  // namespace

Planner::Planner(Schema& schema, std::vector<Table> target_tables, std::vector<StoredRecord> records, Identity source)
    : schema_(schema), traits_(schema.traits()), source_(std::move(source)) {
  for (Table& table : target_tables) {
    for (const Index& index : table.indexes) {
      if (!traits_.index_names_per_table) names_in(table.name.schema).reserve(NameUse::Index, index.name);
    }
    const TableName key = key_of(table.name);
    target_tables_.emplace(key, std::move(table));
  }
  for (StoredRecord& stored : records) {
    const TableName name = stored.record.target_table;
    if (stored.record.is_from(source_)) {
      placed_[stored.record.source_table] = name;
      names_in(name.schema).reserve(NameUse::Table, name.name);
    }
    records_.emplace(key_of(name), std::move(stored));
  }
}

std::vector<TableName> Planner::fed_before() const {
  std::vector<TableName> names;
  for (const auto& [key, stored] : records_) {
    if (stored.record.is_from(source_)) names.push_back(stored.record.source_table);
  }
  return names;
}

Namespace& Planner::names_in(const std::string& schema) {
  return namespaces_.try_emplace(schema, schema_).first->second;
}

TableName Planner::key_of(const TableName& name) const {
  return {name.schema, schema_.name_key(NameUse::Table, name.name).value_or(name.name)};
}

TableName Planner::place(const TableName& source) {
  if (const auto found = placed_.find(source); found != placed_.end()) return found->second;
  TableName name = source;
  if (!traits_.default_schema && !name.schema.empty()) name = {"", source.schema + "__" + source.name};
  if (name.schema == traits_.default_schema) name.schema.clear();
  name.name = names_in(name.schema).assign(NameUse::Table, name.name, source.display());
  return placed_[source] = name;
}

TablePlan Planner::plan(const Table& source, const TableOptions& options) {
  TablePlan plan{.source = source};
  TableRecord& record = plan.record;
  const TableName name = place(source.name);
  std::optional<TableRecord> before;
  if (const auto stored = records_.find(key_of(name)); stored != records_.end()) {
    plan.epoch = stored->second.epoch;
    plan.fed_before = stored->second.record.is_from(source_);
    before = stored->second.record;
    if (plan.fed_before) {
      record = *before;
    } else {
      plan.other_source = before->source_address;
      record.target_table = before->target_table;
    }
  }
  if (const auto found = target_tables_.find(key_of(name)); found != target_tables_.end())
    plan.existing = found->second;
  if (!before) record.target_table = plan.existing ? plan.existing->name : name;
  if (!plan.existing) {
    plan.fed_before = false;
    record.columns.clear();
  }
  record.source_address = source_.address;
  record.source_database = source_.database;
  record.source_table = source.name;
  record.deletes = options.deletes.value_or(record.deletes);
  record.created = record.created || !plan.existing;
  choose_key(plan, options);
  if (plan.fed_before && before) refuse_unsupported_changes(plan, *before);
  name_columns(plan);
  plan_definition(plan, schema_);
  plan_indexes(plan);
  plan.record_changed = record != before;
  return plan;
}

void Planner::name_columns(TablePlan& plan) const {
  Namespace names(schema_);
  for (const ColumnRecord& known : plan.record.columns) names.reserve(NameUse::Column, known.target);
  for (const Column& column : plan.source.columns) {
    if (std::ranges::count(plan.record.columns, column.name, &ColumnRecord::source) > 0) continue;
    std::string name = names.assign(NameUse::Column, column.name, column.name);
    if (name != column.name)
      plan.notes.push_back(fmt::format("column {} is named {} in the target", column.name, name));
    for (const Column& present : plan.existing ? plan.existing->columns : std::vector<Column>()) {
      if (schema_.name_key(NameUse::Column, present.name) == schema_.name_key(NameUse::Column, name))
        name = present.name;
    }
    plan.record.columns.push_back({column.name, name, type_signature(column.type), column.nullable});
  }
}

// A unique index becomes a plain one: rows marked as deleted stay in it, and changes arrive in another order.
void Planner::plan_indexes(TablePlan& plan) {
  if (!plan.record.created) return;
  Namespace of_table(schema_);
  for (const Index& index : plan.target.indexes) of_table.reserve(NameUse::Index, index.name);
  Namespace& names = traits_.index_names_per_table ? of_table : names_in(plan.target.name.schema);
  const auto want = [&](Index index) {
    for (std::string& column : index.columns) {
      column = std::ranges::find(plan.record.columns, column, &ColumnRecord::source)->target;
    }
    for (const std::vector<Index>* indexes : {&plan.target.indexes, &plan.late_indexes}) {
      if (std::ranges::count(*indexes, index.columns, &Index::columns) > 0) return;
    }
    const std::string wanted = index.name.empty() || !schema_.name_key(NameUse::Index, index.name)
                                   ? fmt::format("{}_{}", plan.target.name.name, fmt::join(index.columns, "_"))
                                   : index.name;
    index.name = names.assign(NameUse::Index, wanted, plan.target.name.name + '\0' + wanted);
    plan.late_indexes.push_back(std::move(index));
  };
  if (!plan.record.key.empty()) want({.columns = plan.record.key, .unique = true, .primary = true});
  for (const Index& index : plan.source.indexes) want({.name = index.name, .columns = index.columns});
}

}  // namespace syncline
