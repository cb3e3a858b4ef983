#include "sync/table_plan.h"

#include <numeric>
#include "data/bucket.h"
#include "data/containment.h"
#include "sync/masks.h"

namespace syncline {
namespace {

// In a loose column, 1 and '1' are two keys, and so are two spellings of one time.
bool keeps_keys_apart(const Type& from, const Type& to) {
  if (from.kind == Kind::Json && to.kind != Kind::Json) return false;               // an array, without its bounds
  if (from.kind == Kind::Text && !from.loose && to.affinity == Affinity::NotLoose)  // '1.1' and '1.10', or 'a' and 'a '
    return to.kind == Kind::Bytes ||
           (to.kind == Kind::Text && (to.padding != Padding::Padded || from.padding != Padding::None));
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

// Whether a value's spelling in a bucket is the same before and after its conversion.
bool keeps_bucket(const Column& from, const Type& to) {
  const Type& type = from.type;
  if (from.nullable || type.loose || !has_buckets(type)) return false;
  if (type.kind == Kind::Bytes || to.kind == Kind::Bytes)
    return type.kind == to.kind &&
           (to.padding == Padding::None || (type.padding == to.padding && type.length == to.length));
  if (type.kind == Kind::Text)
    return to.kind == Kind::Text && !type.lossy_text &&
           (to.affinity == Affinity::NotLoose || to.affinity == Affinity::Text);
  return type.kind == to.kind || (to.kind == Kind::Text && to.affinity != Affinity::Numeric);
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
  unique_keys = key.empty() || plan.source.enforces(key);
  for (const std::string& name : key) {
    const size_t position = std::ranges::find(source_columns, name, &Column::name) - source_columns.begin();
    const Type& from = masked_columns[position].type;
    const Column& to = destination.columns[position];
    if (destination.key.empty()) {
      ordered = sorts_as_numbers(from, to.type);
      source_seeks = ordered && !plan.source.is_counted && plan.source.has_index_starting_with(name);
      target_seeks = ordered && plan.target.has_index_starting_with(to.name);
    }
    if (has_buckets(to.type)) bucketable.push_back(destination.key.size());
    destination.key.push_back(position);
    unique_keys = unique_keys && keeps_keys_apart(from, to.type);
    same_key_types = same_key_types && is_same_type(from, to.type);
    integer_key = integer_key && from.kind == Kind::Integer && !from.loose;
  }
  if (!plan.bucketed) return;
  ordered = source_seeks = target_seeks = false;
  buckets = bucketable;
  for (const size_t cell : buckets) source_buckets.push_back(source_columns[destination.key[cell]]);
  const auto differs = [&](size_t cell) {
    const Column& from = source_columns[destination.key[cell]];
    return !plan.mask_of(from.name).empty() || !keeps_bucket(from, destination.columns[destination.key[cell]].type);
  };
  if (std::ranges::any_of(buckets, differs)) source_buckets.clear();
}

RowPrinter Mapping::key_printer() const {
  std::vector<size_t> cells(destination.key.size());
  std::iota(cells.begin(), cells.end(), 0);
  return {cells, ordered, buckets};
}

Watch TablePlan::watch() const {
  Watch watch{.table = &source, .stamps = capture.mode == Capture::Stamp};
  for (const std::string& name : record.key) watch.key.push_back(*source.column(name));
  return watch;
}

}  // namespace syncline
