#include "publish/layout.h"

#include <fmt/format.h>

#include "state/rejects.h"

namespace syncline {

Layout layout_of(const std::vector<Column>& columns) {
  Layout layout;
  for (const Column& column : columns)
    layout.push_back({column.name, column.type.kind, column.type.loose, column.type.native});
  return layout;
}

bool changes_dropped_field(const Layout& layout, const Item& item) {
  if (!item.after) return false;
  const std::vector<Value> before =
      item.before ? unpack(*item.before, layout.size()) : std::vector<Value>(layout.size());
  const std::vector<Value> after = unpack(*item.after, layout.size());
  for (size_t i = 0; i < layout.size(); ++i) {
    if (layout[i].name.ends_with(kDropped) && !is_same_value(before[i], after[i])) return true;
  }
  return false;
}

Relayout::Relayout(const Layout& from, const std::vector<Column>& to)
    : width_(from.size()), same_(from == layout_of(to)) {
  for (const Column& column : to) {
    Cell& cell = cells_.emplace_back(Cell{column.name});
    if (const auto found = std::ranges::find(from, column.name, &Field::name); found != from.end()) {
      cell.source = found - from.begin();
      if (found->native != column.type.native) cell.conversion.emplace(found->column().type, column.type);
    } else if (column.fallback.form == Default::Form::Literal) {
      cell.fallback = Value::of_text(defaults_.keep(column.fallback.text));
      if (Conversion(Type::of(Kind::Text), column.type).apply(cell.fallback, defaults_) != nullptr) cell.fallback = {};
    }
  }
}

Packed Relayout::apply(const Packed& row, Arena& arena, std::string* unfit) {
  if (same_ || !row) return row;
  const std::vector<Value> old = unpack(*row, width_);
  std::vector<Value> values;
  for (Cell& cell : cells_) {
    Value& value = values.emplace_back(cell.source ? old[*cell.source] : cell.fallback);
    const char* cause = cell.conversion ? cell.conversion->apply(value, arena) : nullptr;
    if (cause == nullptr) continue;
    value = {};
    if (unfit != nullptr) *unfit = fmt::format("column {}: {}", cell.name, cause);
  }
  return pack(values, arena);
}

std::string relaid(std::string_view bytes, const Layout& layout, Relayout* change) {
  std::vector<Column> old;
  for (const Field& field : layout) old.push_back(field.column());
  Buffer out;
  for (Item item : items_in(bytes)) {
    Arena arena;
    std::string unfit = change == nullptr ? "its table is no longer published" : "";
    const Packed written = item.after;
    if (change != nullptr) {
      if (!item.has(Item::kUnfit | Item::kRefused) && changes_dropped_field(layout, item)) {
        item.flags |= Item::kNarrowed;
        item.note = arena.keep(describe_row(written, old));
      }
      item.before = change->apply(item.before, arena);
      item.after = change->apply(item.after, arena, &unfit);
    }
    if (!unfit.empty() && !item.has(Item::kUnfit | Item::kRefused)) {
      item.flags |= Item::kUnfit;
      item.note = arena.keep(unfit + '\n' + describe_row(written, old));
      item.after.reset();
    }
    put_item(out, item);
  }
  return std::string(out.view());
}

std::string describe_row(const Packed& row, const std::vector<Column>& columns) {
  if (!row) return "null";
  std::vector<NamedValue> cells;
  for (const Value& value : unpack(*row, columns.size()))
    cells.push_back({columns[cells.size()].name, &columns[cells.size()].type, value});
  return describe_cells(cells);
}

}  // namespace syncline
