#pragma once

#include <functional>
#include <string>

#include "compare/range_digests.h"
#include "compare/row_index.h"
#include "compare/spool.h"
#include "sync/context.h"
#include "sync/row_mapper.h"

namespace syncline {

// Single rows cannot be dealt with, but the table can be compared.
class NeedsComparison : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Does a read by key, and throws NeedsComparison if an engine does not take some key.
void by_key_or_compare(const std::function<void()>& read);

// The present state of some rows of one table, in the target's form. They wait in a spool, so the source is free
// before the target is written, and the deletes of several tables can follow all their other changes.
class ChangedRows {
 public:
  static constexpr size_t kPartitions = 4;

  // It uses the spool's partitions from `first_partition` on. The keys of rows in `with_rejects` are kept for
  // `each_reject_key`.
  ChangedRows(const Context& context, const TablePlan& plan, const Mapping& mapping, const RangeDigests* with_rejects,
              Spool& spool, size_t first_partition);

  // A key whose row is not there, or does not meet the table's filter, is gone.
  void fetch_keys(Source& source, Rows source_keys);
  void fetch_where(Source& source, const std::string& condition);
  // For rows and keys that are at hand. A key in `present` is not gone after all.
  void keep(Parcel& parcel);
  void keep_gone(Rows source_keys, RowIndex* present);

  using Sink = std::function<void(Rows, std::span<const RowPrint>)>;
  void each_present(const Sink& take) const;
  void each_gone(const Sink& take) const;
  void each_misfit(const std::function<void(Reject, std::int64_t position)>& take) const;
  void each_reject_key(const std::function<void(std::span<const std::string>)>& take) const;

  [[nodiscard]] bool is_near_rejects() const { return near_rejects_; }

 private:
  enum Part : std::uint8_t { Present, Gone, Misfits, RejectKeys };

  void put(Part part, const RowPrint& print, Row row);
  void note_position(std::int64_t position, const std::function<std::string()>& describe);
  void replay(Part part, size_t width, const Sink& take) const;

  const Context& context_;
  const TablePlan& plan_;
  const Mapping& mapping_;
  const RangeDigests* with_rejects_;
  Spool& spool_;
  size_t first_partition_;
  bool near_rejects_ = false;
};

}  // namespace syncline
