#pragma once

#include <set>

#include "compare/row_comparer.h"
#include "state/key_ledger.h"
#include "sync/row_mapper.h"
#include "sync/table_target.h"
#include "sync/task.h"

namespace syncline {

// One pass of one table to an Outlet. It compares the rows with the ledger, for the counts and the guard, and to find
// the changes for an outlet that takes only those.
class TableExport {
 public:
  TableExport(const Context& context, Source& source, Target& target, Task& task);

  // May throw NeedsWidening, and has then sent nothing.
  void run();
  // When the outlet has the rows for good.
  void conclude();

 private:
  [[nodiscard]] KeyLedger open_ledger() const;
  [[nodiscard]] Table keyed_table() const;
  void read(const std::function<void(Parcel&)>& take);
  void take(Parcel& parcel, RowComparer& comparer);
  Row handle_of(Row row);
  void remember(const RowPrint& print, std::uint64_t fingerprint, Row handle);
  void note(Difference difference, const RowPrint& print, Row row);
  void note_finding(std::uint64_t& count, const char* kind, Row handle);
  void hold(Outlet::Status status, const RowPrint& print, Row row);
  void send_changes();
  void take_back(Outlet::Status status, const Hash128& identity, Row row, std::string cause);

  const Context& context_;
  Source& source_;
  Outlet& outlet_;
  const Outlet::Traits traits_;
  const TablePlan& plan_;
  TableReport& report_;
  const bool writes_;
  const Mapping mapping_;
  std::vector<size_t> handle_cells_;  // what the ledger keeps of a row
  std::vector<Value> handle_;
  TableTarget table_;
  KeyLedger ledger_;
  RangeDigests unsettled_;
  ChangeWriter rejects_;
  std::unique_ptr<Outlet::Writer> writer_;
  std::optional<Spool> changes_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> kept_;  // the identities of rejected rows
  Counts counts_;
  std::uint64_t rows_ = 0;
  bool has_refusals_ = false;
  bool had_ledger_ = false;
  bool has_unknown_rows_ = false;
};

}  // namespace syncline
