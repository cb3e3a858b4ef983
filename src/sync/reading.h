#pragma once

#include <functional>
#include <string>

#include "compare/row_comparer.h"
#include "compare/slices.h"
#include "sync/context.h"
#include "sync/row_mapper.h"

namespace syncline {

// Which of a table's rows to read.
struct Extent {
  const std::vector<Span>* spans = nullptr;  // null for all positions
  std::string part;
  bool in_key_order = false;
  std::string condition;  // in the source's SQL
  Rows keys;              // if there are any, only their rows
};

// For all rows that meet the table's filter and this condition.
ReadRequest source_request(const Context& context, const TablePlan& plan, const Mapping& mapping,
                           const std::string& condition = "");

// Delivers exactly the rows of the extent, in the target's form. `take` may swap the parcel for another.
void read_source(const Context& context, Source& source, const TablePlan& plan, const Mapping& mapping,
                 const Extent& extent, const std::function<void(Parcel&)>& take);

// Gets a row of the target with its handle: its key, or its locator.
using TargetRowSink = std::function<void(const RowPrint& print, bool marked, Row row, Row handle)>;

// Which of the target's rows to read.
struct TargetExtent {
  const std::vector<Span>* spans = nullptr;  // null for all positions
  std::string filter;
  const std::map<std::string, std::string>* former_names = nullptr;  // of columns that are yet to be renamed
  Rows keys;                                                         // if there are any, only their rows
};

// Delivers exactly those rows. `actual` is the table as it is now; where that differs from the plan's, as in a dry run,
// the rows come as they would be after the plan's changes.
void read_target(const Context& context, Target& target, const Table& actual, const Mapping& mapping,
                 const TargetExtent& extent, const TargetRowSink& take);

// The most rows for one slice of a comparison; 0 if there can be only one slice.
std::uint64_t slice_rows(const Context& context, const Mapping& mapping);
RowComparer::Settings comparer_settings(const Context& context, const Mapping& mapping, const Slice& slice);

}  // namespace syncline
