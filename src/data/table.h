#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "data/type.h"

namespace syncline {

struct TableName {
  std::string schema;  // empty for the database's default schema
  std::string name;

  [[nodiscard]] std::string display() const { return schema.empty() ? name : schema + "." + name; }
  auto operator<=>(const TableName&) const = default;
};

struct Column {
  std::string name;
  Type type;
  bool nullable = true;
  bool has_default = false;
  bool generated = false;      // computed by the engine, so it cannot be written
  bool self_updating = false;  // set by the engine at each update that does not name it
  std::string default_value;   // an expression in the SQL of the type's engine, where the driver knows it
};

// An index on whole columns, over all rows.
struct Index {
  std::string name;
  std::vector<std::string> columns;
  bool unique = false;
  bool primary = false;
};

struct Table {
  TableName name;
  std::vector<Column> columns;
  std::vector<Index> indexes;
  bool base = true;      // false for views, partitions and the like, which are copied only when named
  bool writable = true;  // false for views, and for tables whose writes cannot be rolled back
  std::uint64_t estimated_rows = 0;

  [[nodiscard]] const Column* column(std::string_view wanted) const {
    const auto found = std::ranges::find(columns, wanted, &Column::name);
    return found == columns.end() ? nullptr : &*found;
  }

  // The primary key, or else the narrowest unique index without nullable columns; null if there is neither.
  [[nodiscard]] const Index* natural_key() const {
    const Index* best = nullptr;
    for (const Index& index : indexes) {
      if (index.primary) return &index;
      const bool solid = std::ranges::none_of(index.columns, [this](const auto& n) { return column(n)->nullable; });
      if (index.unique && solid && (best == nullptr || index.columns.size() < best->columns.size())) best = &index;
    }
    return best;
  }

  [[nodiscard]] bool has_index_starting_with(std::string_view first) const {
    return std::ranges::any_of(indexes, [&](const Index& index) { return index.columns.front() == first; });
  }
};

}  // namespace syncline
