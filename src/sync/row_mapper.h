#pragma once

#include <cstdint>
#include <exception>
#include <vector>

#include "compare/row_print.h"
#include "data/conversion.h"
#include "state/rejects.h"
#include "sync/masks.h"
#include "sync/table_plan.h"

namespace syncline {

// A batch in the target's form.
struct Parcel {
  struct Misfit {
    RowPrint print;
    bool has_identity = false;  // its key fits, so the target may hold an earlier version of it
    Reject reject;
    bool is_unknown = false;  // it could not be read, and may be any row
  };

  Batch rows;                    // those that fit
  std::vector<RowPrint> prints;  // one for each
  std::vector<Misfit> misfits;
};

// A loose value does not fit its column, which may be widened.
class NeedsWidening : public std::exception {};

// Turns the source's rows into the target's. One thread uses it at a time.
class RowMapper {
 public:
  RowMapper(const TablePlan& plan, const Mapping& mapping);

  // Takes the rows out of `batch`, and leaves the parcel's old buffers there.
  void map(Batch& batch, Parcel& parcel);

 private:
  struct Step {
    size_t cell;
    Conversion conversion;
  };
  struct Fault {
    size_t cell;
    const char* cause;
    bool converted;
  };

  Parcel::Misfit describe(Row row);
  // Gives the number of zero dates that became NULL.
  size_t convert(std::span<Value> row, std::span<const size_t> spared, Arena& arena);
  Parcel::Misfit describe_unread(Row row, const Batch::Remark& remark);

  const Mapping& mapping_;
  bool may_widen_;
  bool hides_columns_;
  size_t most_key_bytes_;
  std::vector<std::pair<size_t, Mask>> masks_;
  std::vector<Step> steps_;
  std::vector<size_t> required_;  // cells that must not be NULL; the target might make up a value
  std::vector<Fault> faults_;     // of the row in hand
  RowPrinter printer_;
};

}  // namespace syncline
