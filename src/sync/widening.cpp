#include "sync/widening.h"

#include <fmt/core.h>

#include "data/conversion.h"
#include "sync/design.h"

namespace syncline {
namespace {

struct Candidate {
  Type type;  // the target's
  Conversion conversion;
  bool holds = true;
};

// The choices for one column, narrowest first. The last is text.
struct Ladder {
  Column source;
  std::string target_name;
  bool undeclared = false;
  std::vector<Candidate> candidates;
  bool has_values = false;

  void consider(const Value& value, Arena& arena) {
    if (value.is_null()) return;
    has_values = true;
    const auto fits = [&](Candidate& candidate) {
      Value copy = value;
      return candidate.conversion.apply(copy, arena) == nullptr;
    };
    for (Candidate& candidate : candidates) {
      // Without a declaration, the text '12' says that the column is text.
      const bool blob = value.tag() == Value::Tag::Blob;
      const bool apt = !undeclared || (candidate.type.kind == Kind::Bytes ? blob : !value.has_bytes());
      if (!candidate.holds || &candidate == &candidates.back() || (apt && fits(candidate))) continue;
      // A value that not even text can hold is a reject, and no reason to widen.
      candidate.holds = !fits(candidates.back());
    }
  }

  [[nodiscard]] const Type& choice() const {
    return (undeclared && !has_values ? candidates.back() : *std::ranges::find_if(candidates, &Candidate::holds)).type;
  }
};

bool is_new(const TablePlan& plan, const std::string& target_name) {
  return !plan.existing || (plan.existing->column(target_name) == nullptr && !plan.former_names.contains(target_name));
}

bool is_undeclared(const TablePlan& plan, const ColumnRecord& names) {
  return names.treatment.empty() && plan.source.column(names.source)->type.kind == Kind::Any &&
         is_new(plan, names.target) && plan.target.column(names.target)->type.affinity == Affinity::NotLoose;
}

Ladder ladder_for(const TablePlan& plan, const ColumnRecord& names, Schema& schema) {
  Ladder ladder{*plan.source.column(names.source), names.target, is_undeclared(plan, names)};
  const auto add = [&](const Type& type) { ladder.candidates.push_back({type, Conversion(ladder.source.type, type)}); };
  const Type& present = plan.target.column(names.target)->type;
  std::vector<Kind> kinds;
  if (ladder.undeclared) {
    kinds = {Kind::Integer, Kind::Float, Kind::Bytes};
  } else {
    add(present);
    if (present.kind == Kind::Boolean || present.kind == Kind::Integer) kinds.push_back(Kind::Integer);
    if (!kinds.empty() || present.kind == Kind::Decimal) kinds.push_back(Kind::Decimal);
  }
  kinds.push_back(Kind::Text);
  Table source = plan.source;
  for (const Kind kind : kinds) {
    *source.column(names.source) = {.name = names.source, .type = Type::of(kind)};
    add(design_table(plan, source, schema).column(names.target)->type);
  }
  return ladder;
}

void adopt_choice(TablePlan& plan, const Ladder& ladder) {
  Column& column = *std::ranges::find(plan.target.columns, ladder.target_name, &Column::name);
  const Column before = column;
  if (ladder.choice().native == before.type.native) return;
  column.type = ladder.choice();
  if (!ladder.undeclared) {
    plan.notes.push_back(fmt::format("column {} is {} in the target, because it has values that {} cannot hold",
                                     column.name, column.type.native, before.type.native));
  }
  column.fallback = {};
  std::vector<SchemaChange>& changes = plan.rebuild ? plan.rebuild->steps : plan.changes;
  const auto planned =
      std::ranges::find(changes, column.name, [](const SchemaChange& change) { return change.column.name; });
  if (planned != changes.end() && planned->action != SchemaChange::Action::RenameColumn &&
      planned->action != SchemaChange::Action::ClearColumn) {
    planned->column = column;
  } else if (!is_new(plan, column.name)) {
    changes.push_back({.action = SchemaChange::Action::ChangeColumn, .column = column, .before = before});
  }
}

}  // namespace

bool has_undeclared_columns(const TablePlan& plan) {
  return std::ranges::any_of(plan.record.columns,
                             [&](const ColumnRecord& names) { return is_undeclared(plan, names); });
}

void widen_for_values(TablePlan& plan, Source& source, Schema& schema, size_t batch_bytes) {
  std::vector<Ladder> ladders;
  ReadRequest request{.table = &plan.source, .filter = plan.options.where, .batch_bytes = batch_bytes};
  for (const ColumnRecord& names : plan.record.columns) {
    const Column& column = *plan.source.column(names.source);
    if (!column.type.loose || !names.treatment.empty() || !(plan.record.created || is_new(plan, names.target)))
      continue;
    ladders.push_back(ladder_for(plan, names, schema));
    request.columns.push_back(column);
  }
  plan.profiled = true;
  if (ladders.empty()) return;
  source.read(request, [&](Batch& batch) {
    for (size_t row = 0; row < batch.size(); ++row) {
      for (size_t i = 0; i < ladders.size(); ++i) ladders[i].consider(batch[row][i], batch.arena());
    }
  });
  for (const Ladder& ladder : ladders) adopt_choice(plan, ladder);
}

}  // namespace syncline
