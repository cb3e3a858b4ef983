#include "sync/evolve.h"

#include <fmt/format.h>

#include "base/error.h"
#include "data/containment.h"
#include "sync/definition_checks.h"
#include "sync/design.h"

namespace syncline {
namespace {

using Action = SchemaChange::Action;

// Brings an existing table to the designed one. What the source has not changed since the last run is left as it is,
// so a column stays as wide as its values or a person have made it.
class Evolution {
 public:
  Evolution(TablePlan& plan, const Table& designed, const SchemaTraits& traits)
      : plan_(plan), designed_(designed), traits_(traits), key_(plan.record.target_names(plan.record.key)) {}

  void run() {
    for (const auto& [name, former] : plan_.former_names) rename(former, name);
    const Table renamed = plan_.target;
    plan_key();
    for (const Column& column : designed_.columns)
      plan_.target.column(column.name) == nullptr ? add(column) : revise(column);
    for (const ColumnRecord& retired : plan_.record.retired) {
      if (const Column* column = plan_.target.column(retired.target)) change(*column, relaxed(*column));
    }
    plan_marks();
    if (rebuilds_) {
      if (new_key_ && !key_.empty())
        steps_.push_back({.action = Action::AddIndex, .index = plan_.target.indexes.back()});
      plan_rebuild(plan_, renamed, std::move(steps_));
      return;
    }
    std::ranges::move(steps_, std::back_inserter(plan_.changes));
    for (const std::string& name : plan_.scrubbed) {
      if (renamed.column(name) != nullptr)
        plan_.changes.push_back({.action = Action::ClearColumn, .column = *plan_.target.column(name)});
    }
  }

 private:
  static Column relaxed(Column column) {
    column.nullable = true;
    if (column.counts()) column.fallback = {};
    return column;
  }

  void rename(const std::string& former, const std::string& name) {
    Table& table = plan_.target;
    Column* column = table.column(former);
    if (column == nullptr || table.column(name) != nullptr) return;
    const Column before = *column;
    column->name = name;
    for (Index& index : table.indexes) std::ranges::replace(index.columns, former, name);
    for (ForeignKey& key : table.foreign_keys) std::ranges::replace(key.columns, former, name);
    plan_.changes.push_back({.action = Action::RenameColumn, .column = *column, .before = before});
  }

  void plan_key() {
    if (!plan_.record.created || !plan_.before) return;
    std::vector<Index>& indexes = plan_.target.indexes;
    const auto primary = std::ranges::find_if(indexes, &Index::primary);
    std::vector<std::string> earlier =
        primary == indexes.end() ? plan_.before->target_names(plan_.before->key) : primary->columns;
    if (earlier == key_) return;
    if (primary != indexes.end()) {
      steps_.push_back({.action = Action::DropIndex, .index = *primary});
      indexes.erase(primary);
    }
    if (!key_.empty()) indexes.push_back({.columns = key_, .unique = true, .primary = true});
    rebuilds_ = new_key_ = true;
  }

  void tighten(const Column& column) {
    plan_.late_changes.push_back({.action = Action::ChangeColumn, .column = column, .before = column});
    plan_.late_changes.back().column.nullable = false;
  }

  void add(Column column) {
    const bool required = !column.nullable && plan_.record.created && plan_.options.full_ddl && traits_.alters_tables;
    if (std::ranges::count(key_, column.name) == 0 || !rebuilds_) column = relaxed(column);
    if (required && column.nullable) tighten(column);
    if (!traits_.alters_tables && column.fallback.form != Default::Form::Literal && column.has_default()) {
      if (!plan_.record.created) column.fallback = {};
      rebuilds_ = rebuilds_ || plan_.record.created;
    }
    plan_.target.columns.push_back(column);
    steps_.push_back({.action = Action::AddColumn, .column = std::move(column)});
  }

  [[nodiscard]] const ColumnRecord* earlier_record(const std::string& name) const {
    if (!plan_.before) return nullptr;
    const std::string& former = plan_.former_names.contains(name) ? plan_.former_names.at(name) : name;
    for (const auto* list : {&plan_.before->columns, &plan_.before->retired}) {
      if (const auto found = std::ranges::find(*list, former, &ColumnRecord::target); found != list->end())
        return &*found;
    }
    return nullptr;
  }

  void revise(const Column& designed) {
    const auto now = std::ranges::find(plan_.record.columns, designed.name, &ColumnRecord::target);
    if (now == plan_.record.columns.end()) return;
    const ColumnRecord* was = earlier_record(designed.name);
    const Column actual = *plan_.target.column(designed.name);
    const bool created = plan_.record.created;
    const bool in_key = std::ranges::count(key_, designed.name) > 0;
    const auto mask_in = [](const ColumnRecord* record) {
      return record == nullptr ? "" : record->treatment.substr(0, record->treatment.find('\n'));
    };
    const bool newly_masked = !mask_in(&*now).empty() && mask_in(&*now) != mask_in(was);
    if (newly_masked && (was != nullptr || (plan_.adopts && !in_key))) plan_.scrubbed.insert(designed.name);
    const bool scrubbed = plan_.scrubbed.contains(designed.name);
    Column wanted = actual;
    const bool retyped = was != nullptr && (was->source_type != now->source_type || was->treatment != now->treatment ||
                                            was->fallback != now->fallback);
    if (retyped || (new_key_ && in_key))
      choose_type(wanted, designed, in_key, plan_.options.types.contains(now->source));
    if (created && was != nullptr && (was->fallback != now->fallback || !is_same_type(wanted.type, actual.type))) {
      wanted.fallback = designed.fallback;
      wanted.self_updating = designed.self_updating;
      wanted.next_count = designed.next_count;
      if (wanted.counts()) wanted.nullable = actual.nullable && !in_key;
      if (wanted.counts() && wanted.nullable) wanted.fallback = {};
    }
    const bool now_nullable = designed.nullable && was != nullptr && (created || (now->nullable && !was->nullable));
    if (!in_key && (now_nullable || scrubbed)) wanted = relaxed(wanted);
    if (in_key && new_key_) wanted.nullable = false;
    if (in_key && scrubbed) require_rebuild(fmt::format("the values of its key column {} must go", designed.name));
    change(actual, wanted);
    // It was added or emptied while it had rows, which will have their values by then.
    if (created && plan_.options.full_ddl && traits_.alters_tables && wanted.nullable && !designed.nullable)
      tighten(wanted);
  }

  void choose_type(Column& column, const Column& designed, bool in_key, bool chosen_by_user) {
    if (is_same_type(column.type, designed.type)) {
      // The name of an enumeration stays, and its labels change.
      if (!designed.type.definitions.empty()) steps_.push_back({.action = Action::PrepareTypes});
      std::vector<std::string> labels = column.type.labels;
      column.type = designed.type;
      std::ranges::move(labels, std::back_inserter(column.type.labels));
      return;
    }
    const bool same_order = column.type.collation == designed.type.collation;
    const bool widens = holds_all(designed.type, column.type) && (same_order || !in_key);
    if (!plan_.record.created) {
      if (widens && traits_.alters_tables && !holds_all(column.type, designed.type)) column.type = designed.type;
      return;
    }
    if (!widens && !chosen_by_user && !designed.key_type && !(in_key && new_key_) && same_order &&
        column.type.kind == designed.type.kind && holds_all(column.type, designed.type))
      return;
    column.type = designed.type;
    rebuilds_ = rebuilds_ || !widens;
  }

  void require_rebuild(const std::string& reason) {
    if (!plan_.record.created) {
      throw Error(ErrorKind::Failed, reason + ", and Syncline rebuilds only tables that it made",
                  "Change the table in the target, or drop it there.");
    }
    rebuilds_ = true;
  }

  // `before` may be the very column that this replaces.
  void change(const Column& before, const Column& wanted) {
    const bool differs = !is_same_type(before.type, wanted.type) || before.nullable != wanted.nullable ||
                         before.fallback != wanted.fallback;
    if (differs) {
      if (!traits_.alters_tables) require_rebuild(fmt::format("column {} must allow NULL", wanted.name));
      steps_.push_back({.action = Action::ChangeColumn, .column = wanted, .before = before});
    }
    *plan_.target.column(wanted.name) = wanted;
  }

  void plan_marks() {
    if (plan_.marks() || plan_.target.column(kDeletedAt) == nullptr) return;
    plan_.erases_marked = true;
    for (const std::string_view name : {kDeletedAt, kSyncedAt}) {
      if (const Column* column = plan_.target.column(name))
        plan_.late_changes.push_back({.action = Action::DropColumn, .column = *column});
    }
  }

  TablePlan& plan_;
  const Table& designed_;
  const SchemaTraits& traits_;
  std::vector<std::string> key_;
  std::vector<SchemaChange> steps_;
  bool rebuilds_ = false;
  bool new_key_ = false;
};

}  // namespace

void plan_rebuild(TablePlan& plan, Table old, std::vector<SchemaChange> steps) {
  if (plan.rebuild) return;
  plan.rebuild = {std::move(old),
                  {plan.target.name.schema, fmt::format("{}new_{}", kOwnPrefix, plan.record.id())},
                  std::move(steps)};
}

void plan_definition(TablePlan& plan, Schema& schema) {
  hold_if_frozen(plan);
  Table designed = design_table(plan, plan.source, schema);
  const SchemaTraits traits = schema.traits();
  if (!plan.existing) {
    plan.target = std::move(designed);
    plan.changes = {{.action = Action::CreateTable}};
    if (!traits.stored_in_key_order) plan.target.indexes.clear();
    check_masks(plan);
    return;
  }
  if (!plan.existing->writable) {
    throw Error(
        ErrorKind::Usage,
        fmt::format("{} in the target is a view, or a table without transactions", plan.existing->name.display()),
        "Drop or rename it, or leave the table out with --exclude.");
  }
  plan.target = *plan.existing;
  Evolution(plan, designed, traits).run();
  check_existing(plan);
  check_masks(plan);
}

}  // namespace syncline
