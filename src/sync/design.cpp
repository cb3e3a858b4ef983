#include "sync/design.h"

#include <utility>

#include "sync/masks.h"

namespace syncline {
namespace {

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

}  // namespace syncline
