#include "sync/left_behind.h"

#include <fmt/format.h>

namespace syncline {

namespace {

void list_parts_of_columns(const TablePlan& plan, TableReport& report) {
  const auto comes_late = [&](const auto& is_it) { return std::ranges::any_of(plan.late_changes, is_it); };
  for (const ColumnRecord& names : plan.record.columns) {
    const Column& from = *plan.source.column(names.source);
    const Column& to = *plan.target.column(names.target);
    const auto note = [&](const char* part) {
      report.note(fmt::format("not carried over: the {} of column {}", part, from.name));
    };
    if (from.has_default() && !to.has_default()) note(from.counts() ? "generated key" : "default");
    if (from.generated && !to.generated) note("formula");
    if (from.self_updating && !to.self_updating) note("ON UPDATE");
    if (!from.nullable && to.nullable &&
        !comes_late([&](const SchemaChange& change) { return change.column.name == to.name; }))
      note("NOT NULL");
    if (!from.type.labels.empty() && to.type.labels.empty()) note("list of labels");
    const bool unique = std::ranges::any_of(plan.source.indexes, [&](const Index& index) {
      return index.unique && std::ranges::count(index.columns, from.name) > 0;
    });
    if (unique && !from.type.collation.empty() && from.type.collation != to.type.collation) note("collation");
  }
}

}  // namespace

void list_left_behind(const TablePlan& plan, TableReport& report) {
  const auto comes_late = [&](const auto& is_it) { return std::ranges::any_of(plan.late_changes, is_it); };
  list_parts_of_columns(plan, report);
  for (const Index& index : plan.source.indexes) {
    const std::vector<std::string> columns = plan.record.target_names(index.columns);
    const auto is_it = [&](const Index& each) { return each.unique && each.columns == columns; };
    const bool is_our_key = plan.record.created && index.columns == plan.record.key;
    if (!index.unique || is_our_key || std::ranges::any_of(plan.target.indexes, is_it) ||
        comes_late([&](const SchemaChange& change) { return is_it(change.index); }))
      continue;
    report.note(fmt::format("not carried over: the unique key on ({})", fmt::join(index.columns, ", ")));
  }
  for (const ForeignKey& key : plan.record.created ? std::vector<ForeignKey>() : plan.source.foreign_keys) {
    if (std::ranges::count(plan.target.foreign_keys, plan.record.target_names(key.columns), &ForeignKey::columns) > 0)
      continue;
    report.note(fmt::format("not carried over: the foreign key on ({})", fmt::join(key.columns, ", ")));
  }
  for (const ColumnRecord& retired : plan.record.retired) {
    if (plan.target.column(retired.target) != nullptr)
      report.note(fmt::format("the target still has column {}, which is not fed", retired.target));
  }
}

}  // namespace syncline
