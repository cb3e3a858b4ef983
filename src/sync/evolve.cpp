#include "sync/evolve.h"

#include <fmt/format.h>

#include "base/error.h"
#include "data/containment.h"
#include "sync/masks.h"

namespace syncline {
namespace {

using Action = SchemaChange::Action;

void check_existing(const TablePlan& plan) {
  const Table& table = plan.target;
  for (const Column& column : table.columns) {
    const auto fed = std::ranges::find(plan.record.columns, column.name, &ColumnRecord::target);
    if (fed == plan.record.columns.end()) {
      if (column.nullable || column.has_default() || column.generated || column.name == kSyncedAt) continue;
      throw Error(ErrorKind::Usage,
                  fmt::format("the target's column {} needs a value, and the source has none", column.name),
                  "Give it a default, or let it be NULL.");
    }
    const Type& from = plan.source.column(fed->source)->type;
    const bool any_text =
        from.kind == Kind::Json || from.kind == Kind::Array || (from.kind == Kind::Text && from.labels.empty());
    if (any_text && !column.type.charset.empty() && column.type.charset != from.charset && !plan.record.created) {
      throw Error(
          ErrorKind::Usage,
          fmt::format("the target's column {} has the character set {}, which cannot hold all of the source's text",
                      column.name, column.type.charset),
          "Convert it to utf8mb4.");
    }
  }
}

void hold_if_frozen(const TablePlan& plan) {
  if (!plan.options.frozen || !plan.before) return;
  std::vector<std::string> differences;
  const auto spelled = [](const ColumnRecord& column) {
    return column.source_type + (column.nullable ? "" : " NOT NULL");
  };
  for (const ColumnRecord& old : plan.before->columns) {
    const ColumnRecord* now = plan.record.column(old.source);
    if (plan.source.column(old.source) == nullptr) differences.push_back(fmt::format("column {} is gone", old.source));
    if (now != nullptr && spelled(*now) != spelled(old)) {
      differences.push_back(fmt::format("column {} was {} and is {}", old.source, spelled(old), spelled(*now)));
    }
  }
  for (const ColumnRecord& now : plan.record.columns) {
    const bool chosen_now = std::ranges::count(plan.before->hidden, now.source) > 0;
    if (plan.before->column(now.source) == nullptr && !chosen_now)
      differences.push_back(fmt::format("column {} {} is new", now.source, spelled(now)));
  }
  if (plan.record.key != plan.before->key) {
    differences.push_back(fmt::format("the key was ({}) and is ({})", fmt::join(plan.before->key, ", "),
                                      fmt::join(plan.record.key, ", ")));
  }
  if (differences.empty()) return;
  throw Error(
      ErrorKind::Held, fmt::format("its definition is frozen, but in the source {}", fmt::join(differences, "; ")),
      "To follow the change, run once with --schema-changes evolve. Add --dry-run to see the statements first.");
}

// Brings an existing table to the designed one. What the source has not changed since the last run is left as it is,
// so a column stays as wide as its values or a person have made it.
class Evolution {
 public:
  Evolution(TablePlan& plan, const Table& designed, const SchemaTraits& traits)
      : plan_(plan), designed_(designed), traits_(traits), key_(plan.record.target_names(plan.record.key)) {}

  void run() {
    plan_.target = *plan_.existing;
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
      plan_rebuild(plan_, renamed);
      if (new_key_ && !key_.empty())
        steps_.push_back({.action = Action::AddIndex, .index = plan_.target.indexes.back()});
      plan_.rebuild->steps = std::move(steps_);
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

  void add(Column column) {
    if (std::ranges::count(key_, column.name) == 0 || !rebuilds_) column = relaxed(column);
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
    if (newly_masked && was != nullptr) plan_.scrubbed.insert(designed.name);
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

Column wanted_column(const TablePlan& plan, const Table& source, const ColumnRecord& names, Schema& schema) {
  Column column = masked_column(*source.column(names.source), plan.mask_of(names.source));
  column.name = names.target;
  if (plan.options.types.contains(names.source)) {
    const Type chosen = schema.named_type(plan.options.types.at(names.source));
    column.fallback.native = column.type.engine == chosen.engine ? column.fallback.native : "";
    column.nullable = column.nullable || column.type.odd_dates;
    column.type = chosen;
  }
  if (!plan.options.full_ddl) return {.name = column.name, .type = column.type, .nullable = column.nullable};
  const bool as_in_source = plan.mask_of(names.source).empty() && !plan.options.types.contains(names.source);
  if (as_in_source && column.key_type && column.type.engine != schema.traits().engine) column.type = *column.key_type;
  // Nothing computes it in the target, so an application must be able to leave it out.
  if (std::exchange(column.generated, false)) column.nullable = true;
  return column;
}

}  // namespace

Table design_table(const TablePlan& plan, const Table& source, Schema& schema) {
  Table wanted{.name = plan.record.target_table};
  for (const ColumnRecord& names : plan.record.columns) {
    Column& column = wanted.columns.emplace_back(wanted_column(plan, source, names, schema));
    if (std::ranges::count(plan.record.key, names.source) > 0) column.nullable = false;
  }
  if (!plan.record.key.empty())
    wanted.indexes.push_back({.columns = plan.record.target_names(plan.record.key), .unique = true, .primary = true});
  if (plan.marks()) {
    for (const std::string_view name : {kDeletedAt, kSyncedAt}) {
      wanted.columns.push_back({.name = std::string(name), .type = Type::of(Kind::TimestampTz)});
    }
  }
  return schema.design(std::move(wanted));
}

void plan_rebuild(TablePlan& plan, Table old) {
  if (plan.rebuild) return;
  plan.rebuild = {std::move(old), {plan.target.name.schema, fmt::format("{}new_{}", kOwnPrefix, plan.record.id())}};
  plan.notes.emplace_back("it was rebuilt, since its new definition cannot be given to it in place");
}

void plan_definition(TablePlan& plan, Schema& schema) {
  hold_if_frozen(plan);
  Table designed = design_table(plan, plan.source, schema);
  const SchemaTraits traits = schema.traits();
  if (!plan.existing) {
    plan.target = std::move(designed);
    plan.changes = {{.action = Action::CreateTable}};
    if (!traits.stored_in_key_order) plan.target.indexes.clear();
    return;
  }
  if (!plan.existing->writable) {
    throw Error(
        ErrorKind::Usage,
        fmt::format("{} in the target is a view, or a table without transactions", plan.existing->name.display()),
        "Drop or rename it, or leave the table out with --exclude.");
  }
  Evolution(plan, designed, traits).run();
  check_existing(plan);
}

}  // namespace syncline
