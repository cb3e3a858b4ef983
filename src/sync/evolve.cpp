#include "sync/evolve.h"

#include <fmt/format.h>

#include "base/error.h"

namespace syncline {
namespace {

void check_existing(const TablePlan& plan) {
  const Table& table = plan.target;
  if (!table.writable) {
    throw Error(ErrorKind::Usage,
                fmt::format("{} in the target is a view, or a table without transactions", table.name.display()),
                "Drop or rename it, or leave the table out with --exclude.");
  }
  for (const Column& column : table.columns) {
    const auto fed = std::ranges::find(plan.record.columns, column.name, &ColumnRecord::target);
    if (fed == plan.record.columns.end()) {
      if (column.nullable || column.has_default || column.generated || column.name == kSyncedAt) continue;
      throw Error(ErrorKind::Usage,
                  fmt::format("the target's column {} needs a value, and the source has none", column.name),
                  "Give it a default, or let it be NULL.");
    }
    const Type& from = plan.source.column(fed->source)->type;
    const bool any_text =
        from.kind == Kind::Json || from.kind == Kind::Array || (from.kind == Kind::Text && from.labels.empty());
    if (any_text && !column.type.charset.empty() && column.type.charset != from.charset) {
      throw Error(
          ErrorKind::Usage,
          fmt::format("the target's column {} has the character set {}, which cannot hold all of the source's text",
                      column.name, column.type.charset),
          "Convert it to utf8mb4.");
    }
  }
}

}  // namespace

std::string type_signature(const Type& type) {
  std::string signature = type.native + (type.collation.empty() ? "" : " COLLATE " + type.collation);
  for (const TypeDefinition& definition : type.definitions) signature += "; " + definition.statement;
  return signature;
}

Table design_table(const TablePlan& plan, const Table& source, Schema& schema) {
  Table wanted{.name = plan.record.target_table};
  Index key{.columns = plan.record.key, .unique = true, .primary = true};
  for (const ColumnRecord& names : plan.record.columns) {
    const Column& column = *source.column(names.source);
    const size_t in_key = std::ranges::find(plan.record.key, names.source) - plan.record.key.begin();
    if (in_key < key.columns.size()) key.columns[in_key] = names.target;
    wanted.columns.push_back(
        {.name = names.target, .type = column.type, .nullable = column.nullable && in_key == key.columns.size()});
  }
  if (!key.columns.empty()) wanted.indexes.push_back(std::move(key));
  if (plan.marks()) {
    for (const std::string_view name : {kDeletedAt, kSyncedAt}) {
      wanted.columns.push_back({.name = std::string(name), .type = Type::of(Kind::TimestampTz)});
    }
  }
  return schema.design(std::move(wanted));
}

void refuse_unsupported_changes(const TablePlan& plan, const TableRecord& before) {
  const auto stop = [](ErrorKind kind, const std::string& change) {
    throw Error(kind, change, "Undo that, or drop the table in the target to have it copied afresh.");
  };
  for (const ColumnRecord& known : before.columns) {
    const Column* column = plan.source.column(known.source);
    if (column == nullptr) {
      stop(ErrorKind::Failed, fmt::format("column {} was dropped or renamed in the source", known.source));
    } else if (type_signature(column->type) != known.source_type) {
      stop(ErrorKind::Failed, fmt::format("column {} has changed in the source from {} to {}", known.source,
                                          known.source_type, type_signature(column->type)));
    } else if (column->nullable && !known.nullable) {
      stop(ErrorKind::Failed, fmt::format("column {} now allows NULL in the source", known.source));
    }
  }
  if (plan.record.key != before.key) {
    stop(plan.record.key_named ? ErrorKind::Usage : ErrorKind::Failed,
         fmt::format("its key has changed from ({}) to ({})", fmt::join(before.key, ", "),
                     fmt::join(plan.record.key, ", ")));
  }
  if (plan.record.deletes != before.deletes) {
    stop(ErrorKind::Usage, fmt::format("it was set up with --deletes {}", name_of(before.deletes)));
  }
}

void plan_definition(TablePlan& plan, Schema& schema) {
  if (plan.source.columns.empty()) throw Error(ErrorKind::Failed, "it has no columns", "Leave it out with --exclude.");
  Table designed = design_table(plan, plan.source, schema);
  plan.changes.clear();
  if (!plan.existing) {
    plan.target = std::move(designed);
    plan.changes.push_back({.action = SchemaChange::Action::CreateTable});
    if (!schema.traits().stored_in_key_order) plan.target.indexes.clear();
    return;
  }
  plan.target = *plan.existing;
  for (Column& column : designed.columns) {
    if (plan.target.column(column.name) != nullptr) continue;
    column.nullable = true;
    plan.target.columns.push_back(column);
    plan.changes.push_back({.action = SchemaChange::Action::AddColumn, .column = column});
  }
  check_existing(plan);
}

}  // namespace syncline
