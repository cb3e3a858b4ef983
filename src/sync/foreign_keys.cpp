#include "sync/foreign_keys.h"

#include <fmt/format.h>

#include <numeric>

#include "sync/evolve.h"
#include "sync/names.h"

namespace syncline {
namespace {

std::string key_signature(const ForeignKey& key) {
  return fmt::format("foreign {} to {} {} {} {}", fmt::join(key.columns, ","), key.parent.display(),
                     fmt::join(key.parent_columns, ","), key.on_delete, key.on_update);
}

// Whether the table's columns change in a way that a foreign key on them would forbid.
bool is_reshaped(const TablePlan* plan, const std::vector<std::string>& columns) {
  return plan != nullptr &&
         (plan->rebuild || std::ranges::any_of(plan->changes, [&](const SchemaChange& change) {
            return (change.action != SchemaChange::Action::RenameColumn &&
                    std::ranges::count(columns, change.column.name) > 0) ||
                   (change.action == SchemaChange::Action::DropIndex && change.index.columns == columns);
          }));
}

class KeyPlanner {
 public:
  KeyPlanner(const std::vector<TablePlan*>& plans, const std::vector<const TableRecord*>& records, const Schema& schema)
      : schema_(schema), names_(schema) {
    for (const TableRecord* record : records) {
      records_[record->source_table] = record;
      earlier_[record->target_table] = record;
    }
    for (TablePlan* plan : plans) {
      plans_[plan->target.name] = plan;
      records_[plan->source.name] = &plan->record;
    }
  }

  KeyPlan run(const std::vector<Table>& target_tables, const std::vector<const TableRecord*>& vanished) {
    for (const Table& table : target_tables) {
      for (const ForeignKey& key : table.foreign_keys) names_.reserve(NameUse::Index, key.name);
    }
    for (const auto& [name, plan] : plans_) plan_table(*plan);
    for (const Table& table : target_tables) {
      if (plans_.contains(table.name)) continue;
      for (ForeignKey key : table.foreign_keys) {
        follow_renames(key);
        // Ours, on a table that is not in this run, comes back with the next run that it is in.
        const bool ours = earlier_.contains(table.name) && earlier_.at(table.name)->has_made_foreign_key(key.name);
        const bool gone = std::ranges::count(vanished, table.name, &TableRecord::target_table) > 0;
        // An engine that cannot drop the key does not enforce it either.
        if (gone && !schema_.traits().alters_tables) continue;
        (ours && (gone || is_reshaped(plan_of(key.parent), key.parent_columns)) ? result_.drops : result_.remaining)
            .push_back({table.name, key});
      }
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] TablePlan* plan_of(const TableName& name) const {
    return plans_.contains(name) ? plans_.at(name) : nullptr;
  }

  void follow_renames(ForeignKey& key) const {
    if (const TablePlan* parent = plan_of(key.parent)) {
      for (const auto& [name, former] : parent->former_names) std::ranges::replace(key.parent_columns, former, name);
    }
  }

  std::vector<ForeignKey> wanted_keys(TablePlan& plan) const {
    std::vector<ForeignKey> wanted;
    if (!plan.options.full_ddl || !plan.record.created) return wanted;
    for (ForeignKey key : plan.source.foreign_keys) {
      const std::vector<std::string> columns = key.columns;
      const TableRecord* parent = records_.contains(key.parent) ? records_.at(key.parent) : nullptr;
      key.columns = plan.record.target_names(columns);
      if (parent != nullptr) {
        key.parent = parent->target_table;
        key.parent_columns = parent->target_names(key.parent_columns);
      }
      if (parent == nullptr || key.columns.empty() || key.parent_columns.empty()) {
        plan.notes.push_back(fmt::format("not carried over: the foreign key on ({}), since a part of it is not copied",
                                         fmt::join(columns, ", ")));
      } else {
        wanted.push_back(std::move(key));
      }
    }
    return wanted;
  }

  void plan_table(TablePlan& plan) {
    const TableRecord earlier = plan.record;
    std::erase_if(plan.record.made, [](const auto& entry) { return entry.first.starts_with("foreign"); });
    const std::vector<ForeignKey> wanted = wanted_keys(plan);
    const bool in_place = schema_.traits().alters_tables;
    std::vector<ForeignKey>& present = plan.target.foreign_keys;
    const Table old = plan.target;
    bool changed = false;
    for (ForeignKey& key : std::exchange(present, {})) {
      const bool ours = in_place ? earlier.has_made_foreign_key(key.name) : earlier.made.contains(key_signature(key));
      follow_renames(key);
      const bool stale = std::ranges::none_of(wanted, [&](const ForeignKey& each) {
        return each.links_like(key) && earlier.made.contains(key_signature(each));
      });
      if (ours && (stale || (in_place && (is_reshaped(&plan, key.columns) ||
                                          is_reshaped(plan_of(key.parent), key.parent_columns))))) {
        if (in_place) result_.drops.push_back({plan.target.name, key});
        changed = true;
      } else {
        present.push_back(std::move(key));
      }
    }
    for (ForeignKey key : wanted) {
      const std::string what = key_signature(key);
      const bool there = std::ranges::any_of(present, [&](const ForeignKey& each) { return each.links_like(key); });
      if (there && in_place && !earlier.made.contains(what)) continue;
      // MySQL wants the name to be free in the whole database.
      if (key.name.empty()) key.name = fmt::format("{}_{}_fkey", plan.target.name.name, fmt::join(key.columns, "_"));
      key.name = earlier.made.contains(what)
                     ? earlier.made.at(what)
                     : names_.assign(NameUse::Index, key.name, plan.target.name.display() + what);
      plan.record.made[what] = key.name;
      if (there) continue;
      (in_place ? plan.late_keys : present).push_back(key);
      changed = true;
    }
    if (changed && !in_place && plan.existing) plan_rebuild(plan, old);
    for (const ForeignKey& key : present) result_.remaining.push_back({plan.target.name, key});
  }

  const Schema& schema_;
  Namespace names_;
  std::map<TableName, TablePlan*> plans_;            // by target table
  std::map<TableName, const TableRecord*> earlier_;  // by target table
  std::map<TableName, const TableRecord*> records_;  // by source table
  KeyPlan result_;
};

}  // namespace

void link_key_types(std::vector<Table>& source_tables) {
  // A generated key is signed everywhere but in MySQL, and never gets near the limit.
  const auto as_key = [](const Column& column) {
    Type type = column.type;
    type.unsigned_64 = type.unsigned_64 && !column.counts();
    return type;
  };
  for (Table& table : source_tables) {
    for (Column& column : table.columns) {
      if (column.counts()) column.key_type = as_key(column);
    }
    for (const ForeignKey& key : table.foreign_keys) {
      const auto parent = std::ranges::find(source_tables, key.parent, &Table::name);
      for (size_t i = 0; parent != source_tables.end() && i < key.columns.size(); ++i) {
        Column* column = table.column(key.columns[i]);
        const Column* referred = parent->column(key.parent_columns[i]);
        if (column != nullptr && referred != nullptr && referred->type.kind == Kind::Integer)
          column->key_type = as_key(*referred);
      }
    }
  }
}

KeyPlan plan_foreign_keys(const std::vector<TablePlan*>& plans, const std::vector<const TableRecord*>& records,
                          const std::vector<const TableRecord*>& vanished, const std::vector<Table>& target_tables,
                          const Schema& schema) {
  return KeyPlanner(plans, records, schema).run(target_tables, vanished);
}

std::vector<Family> find_families(const std::vector<TablePlan*>& plans, const std::vector<Reference>& references) {
  std::map<TableName, size_t> positions;
  for (size_t i = 0; i < plans.size(); ++i) positions[plans[i]->target.name] = i;
  std::vector<size_t> family_of(plans.size());
  std::iota(family_of.begin(), family_of.end(), 0);
  std::vector<size_t> depth(plans.size());
  // Each round carries a depth one step further. A cycle would go on for ever, so the rounds are few.
  for (size_t round = 0; round < std::min<size_t>(plans.size(), 16); ++round) {
    for (const Reference& reference : references) {
      if (!positions.contains(reference.child) || !positions.contains(reference.key.parent)) continue;
      const size_t child = positions[reference.child];
      const size_t parent = positions[reference.key.parent];
      if (child != parent) depth[child] = std::max(depth[child], depth[parent] + 1);
      if (family_of[child] != family_of[parent])
        std::ranges::replace(family_of, size_t{family_of[child]}, size_t{family_of[parent]});
    }
  }
  std::map<size_t, Family> families;
  for (size_t i = 0; i < plans.size(); ++i) families[family_of[i]].members.push_back(i);
  for (const Reference& reference : references) {
    const auto inside = positions.find(positions.contains(reference.child) ? reference.child : reference.key.parent);
    if (inside != positions.end()) families[family_of[inside->second]].references.push_back(reference);
  }
  std::vector<Family> list;
  for (auto& [first, family] : families) {
    std::ranges::sort(family.members, {}, [&](size_t member) { return std::pair(depth[member], member); });
    list.push_back(std::move(family));
  }
  return list;
}

}  // namespace syncline
