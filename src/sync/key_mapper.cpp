#include "sync/key_mapper.h"

#include "state/rejects.h"

namespace syncline {

KeyMapper::KeyMapper(const TablePlan& plan, const Mapping& mapping)
    : mapping_(mapping), key_(mapping.destination.key.size()), printer_(mapping.key_printer()) {
  for (const size_t position : mapping.destination.key) {
    const Column& from = source_columns_.emplace_back(mapping.source_columns[position]);
    Cell& cell = cells_.emplace_back(Cell{
        position, {}, Conversion(mapping.masked_columns[position].type, mapping.destination.columns[position].type)});
    if (const std::string rule = plan.mask_of(from.name); !rule.empty())
      cell.mask.emplace(rule, from.type, plan.mask_key);
  }
}

RowPrint KeyMapper::map(Row source_key) {
  arena_.clear();
  for (size_t i = 0; i < key_.size(); ++i) {
    Cell& cell = cells_[i];
    key_[i] = source_key[i];
    if (cell.mask) cell.mask->apply(key_[i], arena_);
    cell.converted = cell.conversion.apply(key_[i], arena_) == nullptr;
  }
  return printer_.print(key_);
}

bool KeyMapper::fits() const {
  return std::ranges::all_of(cells_, &Cell::converted) && std::ranges::none_of(key_, &Value::is_null);
}

std::string KeyMapper::describe() const {
  std::vector<NamedValue> named;
  named.reserve(key_.size());
  for (size_t i = 0; i < key_.size(); ++i) {
    const Column& to = mapping_.destination.columns[cells_[i].position];
    named.push_back(
        {to.name, cells_[i].converted ? &to.type : &mapping_.masked_columns[cells_[i].position].type, key_[i]});
  }
  return describe_cells(named);
}

}  // namespace syncline
