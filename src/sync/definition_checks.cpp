#include "sync/definition_checks.h"

#include <fmt/format.h>

#include "data/conversion.h"
#include "sync/masks.h"

namespace syncline {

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

// Otherwise every row would be a reject.
void check_masks(const TablePlan& plan) {
  for (const ColumnRecord& names : plan.record.columns) {
    const std::string rule = plan.mask_of(names.source);
    if (rule.empty() || rule == "null") continue;
    const Type& type = plan.target.column(names.target)->type;
    Arena arena;
    Value value = Value::of_text("");
    Mask(rule, Type(), plan.mask_key).apply(value, arena);
    if (const char* cause = Conversion(Type::of(Kind::Text), type).apply(value, arena)) {
      throw Error(ErrorKind::Usage,
                  fmt::format("the mask of column {} does not fit {}: {}", names.source, type.native, cause),
                  "Give another mask, or another --type.");
    }
  }
}

void hold_if_frozen(const TablePlan& plan) {
  if (!plan.options.frozen || !plan.before || plan.approved) return;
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
  throw Error(ErrorKind::Held,
              fmt::format("its definition is frozen, but in the source {}", fmt::join(differences, "; ")),
              "To follow the change, run once with --reload. Add --dry-run to see the statements first.");
}

}  // namespace syncline
