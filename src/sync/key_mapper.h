#pragma once

#include <string>
#include <vector>

#include "compare/row_print.h"
#include "data/conversion.h"
#include "sync/masks.h"
#include "sync/table_plan.h"

namespace syncline {

// Does for a key alone what RowMapper does for its row. One thread uses it at a time.
class KeyMapper {
 public:
  KeyMapper(const TablePlan& plan, const Mapping& mapping);

  // Gives the identity and the position. Cells after the key are ignored.
  RowPrint map(Row source_key);

  // Of the key last mapped.
  [[nodiscard]] Row key() const { return key_; }
  [[nodiscard]] bool fits() const;
  [[nodiscard]] std::string describe() const;  // as Reject::key

  [[nodiscard]] const std::vector<Column>& source_columns() const { return source_columns_; }

 private:
  struct Cell {
    size_t position;
    std::optional<Mask> mask;
    Conversion conversion;
    bool converted = true;
  };

  const Mapping& mapping_;
  std::vector<Column> source_columns_;
  std::vector<Cell> cells_;
  std::vector<Value> key_;
  Arena arena_;
  RowPrinter printer_;
};

}  // namespace syncline
