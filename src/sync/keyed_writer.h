#pragma once

#include "compare/row_index.h"
#include "sync/changed_rows.h"
#include "sync/table_target.h"

namespace syncline {

// Looks up the target's version of each changed row, and writes those that differ. It opens the table's transaction
// when there is something to write. Call the steps in order; related tables can take each step in turn.
class KeyedWriter {
 public:
  // What becomes of the digest of a written row's range. One that follows allows no deletes.
  enum class Digests : std::uint8_t { Stay, Unsettle, Follow };

  KeyedWriter(const Context& context, TableTarget& table, const Mapping& mapping, Digests digests = Digests::Stay);

  void write_present(const ChangedRows& rows);
  void write_gone(const ChangedRows& rows);
  // The counts go with the table's next commit. Gives by how many rows the source has grown, if no reject is involved.
  std::int64_t flush();

 private:
  void look_up(Rows keys);
  void write_present(Rows rows, std::span<const RowPrint> prints);
  void add(Change change, Row row, const RowPrint& print);
  void suspend_if_any(const TableName& table, const std::vector<Column>& columns, Rows keys, const std::string& filter);
  void check_parents(Rows keys);
  void check_children(Rows keys);

  const Context& context_;
  TableTarget& table_;
  const Mapping& mapping_;
  Digests digests_;
  ChangeWriter writer_;
  RowIndex ours_;
  std::uint64_t inserts_ = 0;
  std::uint64_t deletes_ = 0;
  std::uint64_t zero_dates_ = 0;
};

}  // namespace syncline
