#pragma once

#include <functional>
#include <string>

#include "compare/slices.h"
#include "sync/context.h"
#include "sync/row_mapper.h"

namespace syncline {

// Which of a table's rows to read.
struct Extent {
  const std::vector<Span>* spans = nullptr;  // null for all positions
  std::string part;
  bool in_key_order = false;
};

// Delivers exactly the rows of the extent, in the target's form. `take` may swap the parcel for another.
void read_source(const Context& context, Source& source, const TablePlan& plan, const Mapping& mapping,
                 const Extent& extent, const std::function<void(Parcel&)>& take);

// Gets a row of the target with its handle: its key, or its locator.
using TargetRowSink = std::function<void(const RowPrint& print, bool marked, Row row, Row handle)>;

// Delivers exactly the target's rows in the spans. `actual` is its table as it is now; where that differs from the
// plan's, as in a dry run, the rows come as they would be after the plan's changes.
void read_target(const Context& context, Target& target, const Table& actual, const Mapping& mapping,
                 const std::vector<Span>& spans, const TargetRowSink& take);

}  // namespace syncline
