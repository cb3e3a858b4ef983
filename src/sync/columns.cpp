#include "sync/columns.h"

#include <fmt/format.h>

#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "sync/hiding.h"
#include "sync/masks.h"
#include "sync/names.h"
#include "sync/settings.h"

namespace syncline {
namespace {

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

bool travels(const TablePlan& plan, const std::string& name) {
  return !contains(plan.options.drop_columns, name) &&
         (plan.options.columns.empty() || contains(plan.options.columns, name));
}

// Changes exactly when the values that the type holds do.
std::string type_signature(const Type& type) {
  std::string text = type.native + (type.collation.empty() ? "" : " COLLATE " + type.collation);
  for (const TypeDefinition& definition : type.definitions) text += "; " + definition.statement;
  return text;
}

ColumnRecord describe(const TablePlan& plan, const Column& column, std::string target) {
  ColumnRecord record{column.name, std::move(target), type_signature(column.type), column.nullable,
                      plan.mask_of(column.name)};
  if (record.treatment == "hash") {
    if (plan.mask_key.empty())
      throw Error(ErrorKind::Usage, "a hash mask needs a key", "Set SYNCLINE_MASK_KEY to a long secret, and keep it.");
    record.treatment += " " + mask_key_check(plan.mask_key);
  }
  if (plan.options.types.contains(column.name)) record.treatment += "\n" + plan.options.types.at(column.name);
  if (plan.options.full_ddl && plan.mask_of(column.name).empty()) {
    record.fallback = (column.counts() ? "counter" : column.fallback.native) +
                      (column.key_type ? "; key " + column.key_type->native : "");
  }
  return record;
}

void choose_key(TablePlan& plan, const std::map<std::string, std::string>& renames) {
  TableRecord& record = plan.record;
  std::vector<std::string> key = plan.options.key;
  const std::vector<std::string> named = TableOptions::from(record.settings).key;
  const auto lowered = [](const std::vector<std::string>& names) {
    return lowercase(fmt::to_string(fmt::join(names, ",")));
  };
  if (key.empty() && !named.empty() && lowered(named) == lowered(record.key)) {  // it had these columns
    for (const std::string& name : record.key) key.push_back(renames.contains(name) ? renames.at(name) : name);
    record.settings["key"] = {fmt::to_string(fmt::join(key, ","))};
  }
  if (const Index* natural = plan.source.natural_key(); key.empty() && natural != nullptr) key = natural->columns;
  for (const std::string& name : key) {
    if (plan.source.column(name) == nullptr) {
      throw Error(ErrorKind::Usage, fmt::format("its key column {} is gone from the source", name),
                  "Name another with --key, or give --key '' for its own.");
    }
    if (!travels(plan, name) || (!plan.mask_of(name).empty() && plan.mask_of(name) != "hash")) {
      throw Error(ErrorKind::Usage, fmt::format("its key column {} cannot be left out or blanked", name),
                  "Mask it with hash, or name another key with --key.");
    }
  }
  record.key = std::move(key);
}

std::string wanted_name(const TableOptions& options, const std::string& name) {
  return options.renames.contains(name) ? options.renames.at(name) : styled(name, options.names);
}

void retire(TablePlan& plan, const std::vector<ColumnRecord>& earlier,
            const std::map<std::string, std::string>& renames) {
  for (const ColumnRecord& old : earlier) {
    const bool in_source = plan.source.column(old.source) != nullptr;
    if (renames.contains(old.source) || (in_source && travels(plan, old.source))) continue;
    plan.record.retired.push_back(old);
    if (in_source) plan.scrubbed.insert(old.target);
    plan.notes.push_back(
        fmt::format(fmt::runtime(in_source ? "column {} is left out now, and was emptied in the target"
                                           : "column {} was dropped in the source; the target keeps it"),
                    old.source));
  }
}

std::string as_spelled_in_target(const TablePlan& plan, const Schema& schema, const std::string& name) {
  if (!plan.existing) return name;
  for (const Column& present : plan.existing->columns) {
    if (schema.name_key(NameUse::Column, present.name) == schema.name_key(NameUse::Column, name)) return present.name;
  }
  return name;
}

void name_columns(TablePlan& plan, const Schema& schema, const std::string& default_schema,
                  const std::vector<ColumnRecord>& earlier, const std::map<std::string, std::string>& renames) {
  TableRecord& record = plan.record;
  Namespace names(schema);
  for (const auto* list : {&earlier, &std::as_const(record.retired)}) {
    for (const ColumnRecord& known : *list) names.reserve(NameUse::Column, known.target);
  }
  const TableOptions earlier_options =
      plan.before ? options_for(plan.source, plan.before->settings, default_schema) : plan.options;
  const auto same_name = [&](const std::string& a, const std::string& b) {
    return schema.name_key(NameUse::Column, a) == schema.name_key(NameUse::Column, b);
  };
  record.columns.clear();
  record.hidden.clear();
  record.source_columns.clear();
  for (const Column& column : plan.source.columns) {
    if (contains(plan.options.drop_columns, column.name) || !plan.mask_of(column.name).empty())
      record.hidden.push_back(column.name);
    record.source_columns.push_back(column.name);
    if (!travels(plan, column.name)) continue;
    const auto old = std::ranges::find_if(earlier, [&](const ColumnRecord& each) {
      return each.source == column.name || (renames.contains(each.source) && renames.at(each.source) == column.name);
    });
    const auto back = std::ranges::find(record.retired, column.name, &ColumnRecord::source);
    std::string name = wanted_name(plan.options, column.name);
    if (old != earlier.end() && old->source == column.name && name == wanted_name(earlier_options, column.name)) {
      name = old->target;
    } else if (old == earlier.end() && back != record.retired.end()) {
      name = back->target;
      plan.scrubbed.insert(name);  // it is a new column, whose rows never had the old values
      record.retired.erase(back);
    } else if (old == earlier.end() || !same_name(old->target, name)) {
      const std::string wanted = std::exchange(name, names.assign(NameUse::Column, name, column.name));
      if (name != wanted) plan.notes.push_back(fmt::format("column {} is named {} in the target", column.name, name));
      name = as_spelled_in_target(plan, schema, name);
    }
    if (old != earlier.end() && old->target != name) plan.former_names[name] = old->target;
    record.columns.push_back(describe(plan, column, name));
  }
}

}  // namespace

std::string styled(const std::string& name, NameStyle style) {
  if (style == NameStyle::Keep) return name;
  return style == NameStyle::Lower ? lowercase(name) : snake_case(name);
}

void plan_columns(TablePlan& plan, const Schema& schema, const std::string& default_schema,
                  const FindRenames& find_renames) {
  TableRecord& record = plan.record;
  stop_if_hidden_column_moved(plan, default_schema);
  const std::vector<ColumnRecord> earlier = record.columns;
  std::vector<ColumnRecord> gone = earlier;
  std::erase_if(gone, [&](const ColumnRecord& old) { return plan.source.column(old.source) != nullptr; });
  std::vector<std::string> added;
  for (const Column& column : plan.source.columns) {
    if (travels(plan, column.name) && record.column(column.name) == nullptr) added.push_back(column.name);
  }
  const std::map<std::string, std::string> renames =
      gone.empty() || added.empty() ? std::map<std::string, std::string>() : find_renames(plan, gone, added);
  choose_key(plan, renames);
  retire(plan, earlier, renames);

  for (const auto& [from, to] : renames)
    plan.notes.push_back(fmt::format("column {} was renamed to {} in the source", from, to));
  scrub_unfed_columns(plan, default_schema);

  name_columns(plan, schema, default_schema, earlier, renames);
  if (record.columns.empty())
    throw Error(ErrorKind::Failed, "it has no columns to copy", "Leave it out with --exclude.");
}

}  // namespace syncline
