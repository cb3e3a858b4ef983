#include "sync/indexes.h"

#include <fmt/format.h>

namespace syncline {
namespace {

using Action = SchemaChange::Action;

std::string signature(const Index& index) {
  return fmt::format("{} {}", index.unique ? "unique" : "index", fmt::join(index.columns, ","));
}

// In a replica a unique index becomes a plain one: rows marked as deleted stay in it.
std::vector<Index> wanted_indexes(const TablePlan& plan) {
  std::vector<Index> wanted;
  for (const Index& index : plan.source.indexes) {
    const bool blanked =
        std::ranges::any_of(index.columns, [&](auto& name) { return plan.mask_of(name).starts_with("constant"); });
    Index copy{index.name, plan.record.target_names(index.columns), index.unique && plan.options.full_ddl && !blanked};
    if (copy.columns.empty() || index.columns == plan.record.key) continue;
    const auto twin = std::ranges::find(wanted, copy.columns, &Index::columns);
    if (twin == wanted.end()) {
      wanted.push_back(std::move(copy));
    } else if (copy.unique) {
      *twin = std::move(copy);
    }
  }
  return wanted;
}

void plan_key(TablePlan& plan) {
  const Index key{.columns = plan.record.target_names(plan.record.key), .unique = true, .primary = true};
  if (key.columns.empty() || std::ranges::any_of(plan.target.indexes, &Index::primary)) return;
  // Where two rows may have one key, only the key itself can turn the second away.
  const bool first = !plan.existing && !Mapping(plan).unique_keys;
  (first ? plan.changes : plan.load_changes).push_back({.action = Action::AddIndex, .index = key});
  if (first) plan.target.indexes.push_back(key);
}

}  // namespace

void plan_indexes(TablePlan& plan, const Schema& schema, Namespace& names) {
  TableRecord& record = plan.record;
  if (!record.created) return;
  plan_key(plan);
  if (schema.traits().only_tells) return;
  const TableRecord earlier = record;
  std::erase_if(record.made, [](const auto& entry) { return !entry.first.starts_with("foreign"); });
  const std::vector<Index> wanted = wanted_indexes(plan);
  std::set<std::string> freed;
  std::erase_if(plan.target.indexes, [&](const Index& index) {
    if (index.primary || !earlier.has_made_index(index.name) ||
        std::ranges::count(wanted, signature(index), signature) > 0)
      return false;
    plan.changes.insert(plan.changes.begin(), {.action = Action::DropIndex, .index = index});
    freed.insert(index.name);
    return true;
  });
  for (Index index : wanted) {
    const std::string what = signature(index);
    const auto present = std::ranges::find_if(plan.target.indexes, [&](const Index& each) {
      return each.columns == index.columns && (each.unique || !index.unique);
    });
    if (present != plan.target.indexes.end()) {
      if (earlier.has_made_index(present->name)) record.made[what] = present->name;
      continue;
    }
    const bool offered = earlier.made.contains(what);
    if (index.name.empty() || !schema.name_key(NameUse::Index, index.name)) {
      index.name = fmt::format("{}_{}", plan.target.name.name, fmt::join(index.columns, "_"));
    }
    if (offered) {
      index.name = earlier.made.at(what);
    } else if (freed.erase(index.name) == 0) {
      index.name = names.assign(NameUse::Index, index.name, plan.target.name.name + '\0' + index.name);
    }
    record.made[what] = index.name;
    // A plain index that someone has dropped from the target stays away.
    (offered && !index.unique ? plan.load_changes : plan.late_changes)
        .push_back({.action = Action::AddIndex, .index = index});
  }
}

}  // namespace syncline
