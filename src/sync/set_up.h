#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>

#include "sync/receipts.h"
#include "sync/source_changes.h"
#include "sync/task.h"

namespace syncline {

// Brings what is installed in the source in line with the tables' capture modes.
class SetUp {
 public:
  // In the snapshot. `tables` are all of the source's, with their stamps. It settles each plan's mode, and a table's
  // failure goes into its report.
  SetUp(Source& source, Identity target, const std::vector<Table>& tables, std::span<Task* const> tasks);

  // Whether the source must be changed before the snapshot that the rows are read in.
  [[nodiscard]] bool is_needed() const;
  // Puts the statements into the reports, as someone else would have to run them. Their tables are scanned.
  void describe(RunReport& report);
  // Needs the snapshot released.
  void carry_out(RunReport& report, double patience_seconds, const Environment& environment);
  // Sets each plan's fingerprint. A table that still lacks something fails.
  void conclude();

 private:
  struct Entry {
    Task* task = nullptr;
    const Table* table = nullptr;  // with its stamp
    Installation installation;
    SourceChange addition;
    SourceChange removal;
    bool enrols = false;
  };

  void examine(Entry& entry);
  void plan_history(const std::vector<Table>& tables);
  void announce(RunReport& report, bool done) const;
  void enrol(double patience_seconds, const Environment& environment);

  Source& source_;
  Identity target_;
  std::deque<Entry> entries_;
  SourceChange history_;
  std::optional<Departure> departure_;
};

}  // namespace syncline
