#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/conversion.h"
#include "data/table.h"
#include "publish/items.h"

namespace syncline {

// As much of a column as it takes to read a row that was packed under an earlier definition.
struct Field {
  std::string name;
  Kind kind = Kind::Text;
  bool loose = false;
  std::string native;

  bool operator==(const Field&) const = default;
  [[nodiscard]] Column column() const {
    return {.name = name, .type = {.kind = kind, .loose = loose, .native = native}};
  }
};
using Layout = std::vector<Field>;

// Ends the name of a field whose column the publisher no longer has.
inline constexpr std::string_view kDropped = " (dropped)";
// Whether a change gives such a field a value.
bool changes_dropped_field(const Layout& layout, const Item& item);

Layout layout_of(const std::vector<Column>& columns);

// Turns rows of an earlier layout into rows of the present columns. A column that came since gets its default, if that
// is a constant, and otherwise NULL.
class Relayout {
 public:
  Relayout(const Layout& from, const std::vector<Column>& to);

  // Values that no longer fit become NULL, and `unfit` is then set to why.
  Packed apply(const Packed& row, Arena& arena, std::string* unfit = nullptr);
  [[nodiscard]] bool has(size_t column) const { return cells_[column].source.has_value(); }

 private:
  struct Cell {
    std::string name;
    std::optional<size_t> source;
    std::optional<Conversion> conversion;
    Value fallback;
  };

  size_t width_;
  bool same_;
  std::vector<Cell> cells_;
  Arena defaults_;
};

// Items of an earlier layout, for the present one. What no longer fits, or has no table and so no `change`, goes as a
// description.
std::string relaid(std::string_view bytes, const Layout& layout, Relayout* change);

// As a JSON object; null for a row that is not there.
std::string describe_row(const Packed& row, const std::vector<Column>& columns);

}  // namespace syncline
