#include "sync/table_plan.h"

#include "data/containment.h"
#include "sync/masks.h"

namespace syncline {
namespace {

// In a loose column, 1 and '1' are two keys, and so are two spellings of one time.
bool keeps_keys_apart(const Type& from, const Type& to) {
  if (from.kind == Kind::Json && to.kind != Kind::Json) return false;  // an array, without its bounds
  if (!from.loose || from.affinity == to.affinity) return true;
  return to.affinity == Affinity::NotLoose && ((from.affinity == Affinity::Text && to.kind == Kind::Text) ||
                                               (from.affinity == Affinity::Numeric && to.kind == Kind::Integer));
}

bool sorts_as_numbers(const Type& from, const Type& to) {
  // MySQL's YEAR takes a small number in a comparison as a year of two digits.
  if (from.kind != Kind::Integer || from.min > 0 || to.min > 0) return false;
  if (to.affinity != Affinity::NotLoose)
    return to.affinity == Affinity::Numeric || (to.affinity == Affinity::Keep && !from.loose);
  return to.kind == Kind::Integer || (to.kind == Kind::Decimal && to.precision > 0 && to.scale == 0);
}

bool is_enforced(const Table& table, const std::vector<std::string>& key) {
  return std::ranges::any_of(table.indexes, [&](const Index& index) {
    return index.unique &&
           std::ranges::all_of(index.columns, [&](auto& name) { return std::ranges::count(key, name) > 0; });
  });
}

}  // namespace

Mapping::Mapping(const TablePlan& plan) : table(plan.target), destination{.table = &table, .marks = plan.marks()} {
  if (plan.rebuild) table.name = plan.rebuild->shadow;
  const std::vector<std::string>& key = plan.record.key;
  for (const ColumnRecord& names : plan.record.columns) {
    Column to = *plan.target.column(names.target);
    if (to.generated && std::ranges::count(key, names.source) == 0) continue;
    Column from = *plan.source.column(names.source);
    if (from.type.kind == Kind::Array && to.type.kind != Kind::Array) from.type.kind = Kind::Json;
    const std::string mask = plan.mask_of(names.source);
    // Between two such columns the bytes travel as they are.
    if (from.type.lossy_text && from.type.charset == to.type.charset && mask.empty() && holds_all(to.type, from.type)) {
      from.type = to.type = to.type.as_bytes();
    }
    Column& masked = masked_columns.emplace_back(masked_column(from, mask));
    if (mask.starts_with("constant")) masked.type = Type::of(Kind::Text);
    source_columns.push_back(std::move(from));
    destination.columns.push_back(to);
  }
  unique_keys = key.empty() || is_enforced(plan.source, key);
  for (const std::string& name : key) {
    const size_t position = std::ranges::find(source_columns, name, &Column::name) - source_columns.begin();
    const Type& from = masked_columns[position].type;
    const Column& to = destination.columns[position];
    if (destination.key.empty()) {
      ordered = sorts_as_numbers(from, to.type);
      source_seeks = ordered && plan.source.has_index_starting_with(name);
      target_seeks = ordered && plan.target.has_index_starting_with(to.name);
    }
    destination.key.push_back(position);
    unique_keys = unique_keys && keeps_keys_apart(from, to.type);
    same_key_types = same_key_types && is_same_type(from, to.type);
    integer_key = integer_key && from.kind == Kind::Integer && !from.loose;
  }
}

}  // namespace syncline
