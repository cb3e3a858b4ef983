#include "sync/planner.h"

#include <fmt/format.h>

#include <cstdlib>

#include "base/error.h"
#include "sync/columns.h"
#include "sync/evolve.h"
#include "sync/indexes.h"
#include "sync/settings.h"

namespace syncline {

namespace {

void keep_to_changes(TableOptions& options, const Settings& settings, bool can_ignore_deletes) {
  if (options.full_ddl) throw Error(ErrorKind::Usage, "--ddl full needs a database as the target");
  if (options.deletes == Deletes::Ignore && can_ignore_deletes) return;
  if (options.deletes != Deletes::Hard && settings.contains("deletes"))
    throw Error(ErrorKind::Usage, "this target cannot keep rows that have left the source", "Give --deletes hard.");
  options.deletes = Deletes::Hard;
}

// Without a key, deletes are hard.
void hold_if_kept_rows_would_go(const TablePlan& plan, Target& target) {
  if (!plan.before || plan.before->key.empty() || !plan.record.key.empty() || !plan.existing || plan.approved ||
      plan.options.deletes == Deletes::Hard)
    return;
  if (plan.options.deletes == Deletes::Soft &&
      (plan.existing->column(kDeletedAt) == nullptr ||
       !target.holds_rows(plan.existing->name, fmt::format("{} IS NOT NULL", kDeletedAt))))
    return;
  throw Error(ErrorKind::Held, "it has lost its key, so the deleted rows that the target keeps would be erased",
              "Give it a key again, name one with --key, or let them go with --reload.");
}

}  // namespace

Planner::Planner(Origin origin, Target& target, const SyncOptions& options)
    : origin_(std::move(origin)),
      target_(target),
      options_(options),
      schema_(target.schema()),
      traits_(schema_.traits()),
      identity_(origin_.identity) {
  for (StoredRecord& stored : load_records(target.store())) {
    const TableName name = stored.record.target_table;
    const TableRecord& record = records_.emplace(key_of(name), std::move(stored)).first->second.record;
    if (!record.is_from(identity_)) continue;
    own_records_.push_back(&record);
    placed_[record.source_table] = name;
    names_in(name.schema).reserve(NameUse::Table, name.name);
  }
  for (Table& table : target.tables()) {
    for (const Index& index : table.indexes) {
      if (!traits_.index_names_per_table) names_in(table.name.schema).reserve(NameUse::Index, index.name);
    }
    const TableName key = key_of(table.name);
    target_tables_.emplace(key, std::move(table));
  }
}

std::vector<Table> Planner::target_tables() const {
  std::vector<Table> tables;
  tables.reserve(target_tables_.size());
  for (const auto& entry : target_tables_) tables.push_back(entry.second);
  return tables;
}

Namespace& Planner::names_in(const std::string& schema) {
  return namespaces_.try_emplace(schema, schema_).first->second;
}

TableName Planner::key_of(const TableName& name) const {
  return {name.schema, schema_.name_key(NameUse::Table, name.name).value_or(name.name)};
}

const TableRecord* Planner::record_of(const TableName& source) const {
  const auto found = std::ranges::find(own_records_, source, &TableRecord::source_table);
  return found == own_records_.end() ? nullptr : *found;
}

const Table* Planner::existing(const TableName& source) const {
  const TableName name = placed_.contains(source) ? placed_.at(source) : wanted_place(source, settings_of(source));
  const auto found = target_tables_.find(key_of(name));
  return found == target_tables_.end() ? nullptr : &found->second;
}

Settings Planner::settings_of(const TableName& source) const {
  Settings settings = settings_for(source, options_, identity_.default_schema, record_of(source), own_records_);
  if (traits_.only_tells) settings.insert({"deletes", {"hard"}});
  return settings;
}

TableName Planner::wanted_place(const TableName& source, const Settings& settings) const {
  const TableOptions options = TableOptions::from(settings);
  TableName name{styled(source.schema, options.names), styled(source.name, options.names)};
  const auto flatten = [&name] {
    if (!name.schema.empty()) name = {"", name.schema + "__" + name.name};
  };
  if (!options.target_table.empty()) name = {traits_.default_schema ? name.schema : "", options.target_table};
  if (!options.target_schema.empty()) {
    if (options.target_table.empty()) flatten();
    name.schema = options.target_schema;
  }
  if (name.schema == target_.identity().default_schema && (traits_.default_schema || !options.target_schema.empty()))
    name.schema.clear();
  if (!traits_.default_schema) flatten();
  return name;
}

TableName Planner::place(const TableName& source) {
  if (const auto found = placed_.find(source); found != placed_.end()) return found->second;
  TableName name = wanted_place(source, settings_of(source));
  name.name = names_in(name.schema).assign(NameUse::Table, name.name, source.display());
  return placed_[source] = name;
}

// Finds the table in the target, and what is remembered of it.
void Planner::recall(TablePlan& plan, const TableName& name) {
  TableRecord& record = plan.record;
  if (const auto found = target_tables_.find(key_of(name)); found != target_tables_.end())
    plan.existing = found->second;
  record.target_table = plan.existing ? plan.existing->name : name;
  const auto stored = records_.find(key_of(name));
  if (stored == records_.end()) return;
  const TableRecord& remembered = stored->second.record;
  plan.epoch = stored->second.epoch;
  record.target_table = remembered.target_table;
  if (!remembered.is_from(identity_)) {
    plan.other_source = remembered.source_address;
    return;
  }
  record.hidden = remembered.hidden;
  record.key = remembered.key;
  if (!plan.existing) return;
  // Without our columns, it is another table that has taken the name.
  const bool marked = !remembered.key.empty() && TableOptions::from(remembered.settings).deletes == Deletes::Soft;
  if (marked && plan.existing->column(kDeletedAt) == nullptr) return;
  plan.before = record = remembered;
}

TablePlan Planner::plan(const Table& source) {
  const Settings settings = settings_of(source.name);
  const TableName name = place(source.name);
  const TableRecord* remembered = record_of(source.name);
  if (remembered != nullptr && wanted_place(source.name, settings) != wanted_place(source.name, remembered->settings)) {
    throw Error(ErrorKind::Usage,
                fmt::format("it is copied to {}, and these settings would give it another name", name.display()),
                "Keep its naming settings, or let it go first with syncline detach.");
  }
  const char* key_variable = std::getenv("SYNCLINE_MASK_KEY");
  TablePlan plan{.source = source,
                 .options = options_for(source, settings, identity_.default_schema),
                 .mask_key = options_.mask_key.empty() && key_variable != nullptr ? key_variable : options_.mask_key};
  origin_.check_access(source, plan.options.where);
  const Outlet* outlet = target_.outlet();
  if (outlet != nullptr || traits_.only_tells)
    keep_to_changes(plan.options, settings, outlet == nullptr || outlet->outlet_traits().takes_changes);
  recall(plan, name);
  plan.adopts = options_.adopt && plan.existing && !plan.before;
  plan.approved = options_.reload;
  plan.target_picks_buckets = traits_.picks_buckets;
  TableRecord& record = plan.record;
  record.source_address = identity_.address;
  record.source_database = identity_.database;
  record.source_table = source.name;
  record.settings = settings;
  record.created = record.created || !plan.existing;
  plan_columns(plan, schema_, identity_.default_schema, origin_.find_renames);
  // A key that the source's own index holds fits one of the same engine.
  const bool proven = source.columns[0].type.engine == traits_.engine && plan.options.key.empty();
  if (record.created && !proven) plan.most_key_bytes = traits_.most_key_bytes;
  if (!plan.before && record.key.empty() && plan.options.deletes == Deletes::Ignore)
    plan.notes.emplace_back("it has no key, so its deletes are hard");
  if (outlet == nullptr && !traits_.only_tells) hold_if_kept_rows_would_go(plan, target_);
  plan_definition(plan, schema_);
  Namespace of_table(schema_);
  for (const Index& index : plan.target.indexes) of_table.reserve(NameUse::Index, index.name);
  plan_indexes(plan, schema_, traits_.index_names_per_table ? of_table : names_in(plan.target.name.schema));
  return plan;
}

}  // namespace syncline
