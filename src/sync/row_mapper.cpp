#include "sync/row_mapper.h"

#include <fmt/core.h>

namespace syncline {
namespace {

size_t bytes_in(Row row, const std::vector<size_t>& cells) {
  size_t bytes = 0;
  for (const size_t cell : cells) bytes += row[cell].size();
  return bytes;
}

}  // namespace

RowMapper::RowMapper(const TablePlan& plan, const Mapping& mapping)
    : mapping_(mapping),
      may_widen_(plan.record.created && !plan.profiled && !plan.options.frozen),
      hides_columns_(!plan.record.hidden.empty() || !plan.options.columns.empty()),
      most_key_bytes_(mapping.integer_key ? 0 : plan.most_key_bytes),
      printer_(mapping.printer()) {
  const Destination& destination = mapping.destination;
  for (size_t cell = 0; cell < destination.columns.size(); ++cell) {
    const Column& from = mapping.masked_columns[cell];
    if (const std::string rule = plan.mask_of(from.name); !rule.empty())
      masks_.emplace_back(cell, Mask(rule, mapping.source_columns[cell].type, plan.mask_key));
    const Column& to = destination.columns[cell];
    Conversion conversion(from.type, to.type);
    if (!conversion.is_identity()) steps_.push_back({cell, std::move(conversion)});
    const bool in_key = std::ranges::count(destination.key, cell) > 0;
    if ((in_key || !to.nullable) && (from.nullable || from.type.odd_dates)) required_.push_back(cell);
  }
}

size_t RowMapper::convert(std::span<Value> row, std::span<const size_t> spared, Arena& arena) {
  std::vector<Value> kept;
  std::ranges::transform(spared, std::back_inserter(kept), [&](size_t cell) { return std::exchange(row[cell], {}); });
  for (auto& [cell, mask] : masks_) mask.apply(row[cell], arena);
  size_t zero_dates = 0;
  for (Step& step : steps_) {
    Value& value = row[step.cell];
    if (value.is_null()) continue;
    if (const char* cause = step.conversion.apply(value, arena)) faults_.push_back({step.cell, cause, false});
    if (value.is_null()) ++zero_dates;
  }
  for (size_t i = 0; i < kept.size(); ++i) row[spared[i]] = kept[i];
  return zero_dates;
}

void RowMapper::map(Batch& batch, Parcel& parcel) {
  std::swap(batch, parcel.rows);
  parcel.prints.clear();
  parcel.misfits.clear();
  Batch& rows = parcel.rows;
  const size_t count = rows.size();
  auto remark = rows.remarks().begin();
  for (size_t i = 0; i < count; ++i) {
    const std::span<Value> row = rows[i];
    const Batch::Remark* own = remark != rows.remarks().end() && remark->row == i ? &*remark++ : nullptr;
    // What was taken from the target is in its form already.
    const bool is_filled = own != nullptr && !own->unchanged.empty() && own->cause.empty();
    const size_t zero_dates = convert(row, is_filled ? own->unchanged : std::span<const size_t>(), rows.arena());
    for (const size_t cell : required_) {
      if (row[cell].is_null()) faults_.push_back({cell, "it is NULL", true});
    }
    if (most_key_bytes_ > 0 && bytes_in(row, mapping_.destination.key) > most_key_bytes_)
      faults_.push_back({mapping_.destination.key[0], "the key is too long to index", true});
    if (own != nullptr && !own->is_deleted && !is_filled) {
      parcel.misfits.push_back(describe_unread(row, *own));
      faults_.clear();
      continue;
    }
    if (!faults_.empty()) {
      parcel.misfits.push_back(describe(row));
      faults_.clear();
      continue;
    }
    const size_t kept = parcel.prints.size();
    parcel.prints.emplace_back(printer_.print(row)).zero_dates = zero_dates;
    if (kept != i) std::ranges::copy(row, rows[kept].begin());
  }
  rows.truncate(parcel.prints.size());
}

// Its cells may have slipped into other columns, so a mask cannot be relied on.
Parcel::Misfit RowMapper::describe_unread(Row row, const Batch::Remark& remark) {
  Parcel::Misfit misfit = describe(row);
  misfit.is_unknown = !remark.has_bad_value || (!misfit.has_identity && !mapping_.destination.key.empty());
  misfit.reject.cause = remark.cause;
  const Type text;
  if (!remark.text.empty()) {
    if (!misfit.has_identity || (hides_columns_ && mapping_.destination.key != std::vector<size_t>{0}))
      misfit.reject.key = "{}";
    misfit.reject.values =
        remark.has_bad_value ? remark.text : describe_cells({{{"record", &text, Value::of_text(remark.text)}}});
    if (hides_columns_) misfit.reject.values = "{}";
  }
  return misfit;
}

Parcel::Misfit RowMapper::describe(Row row) {
  const Destination& destination = mapping_.destination;
  std::vector<NamedValue> cells;
  cells.reserve(row.size());
  for (size_t i = 0; i < row.size(); ++i)
    cells.push_back({destination.columns[i].name, &destination.columns[i].type, row[i]});
  bool key_fits = !destination.key.empty();
  std::string cause;
  for (const Fault& fault : faults_) {
    const Column& column = destination.columns[fault.cell];
    const Type& from = mapping_.masked_columns[fault.cell].type;
    const bool widest = column.type.kind == Kind::Text && column.type.length == Type::kUnlimited;
    if (may_widen_ && from.loose && !fault.converted && !widest) throw NeedsWidening();
    if (!fault.converted) cells[fault.cell].type = &from;
    const bool in_key = std::ranges::count(destination.key, fault.cell) > 0;
    key_fits = key_fits && !in_key;
    cause += fmt::format("{}{} {} ({}): {}", cause.empty() ? "" : "; ", in_key ? "key column" : "column", column.name,
                         column.type.native, fault.cause);
  }
  return {printer_.print(row), key_fits, describe_reject(cells, destination.key, std::move(cause))};
}

}  // namespace syncline
