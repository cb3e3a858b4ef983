#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "compare/row_index.h"
#include "compare/row_print.h"
#include "compare/spool.h"

namespace syncline {

enum class Difference : std::uint8_t {
  Missing,   // a source row that the target lacks
  Marked,    // a source row that the target has marked as deleted
  Changed,   // a source row whose values in the target are others
  Repeated,  // a source row whose key another has too
  Extra,     // a live target row that the source lacks; the row given is its handle
};

// Finds the differences between two sets of rows, each given once and in any order: first all of the target's, then the
// source's. What does not fit in memory is partitioned by hash on disk, so time stays linear.
class RowComparer {
 public:
  struct Settings {
    size_t row_width = 0;
    size_t handle_width = 0;
    bool keyed = true;        // otherwise the rows are a multiset
    bool unique_keys = true;  // the source guarantees it
    std::uint64_t expected_source_rows = 0;
    size_t memory_bytes = 0;
  };
  // The row is valid only during the call.
  using Report = std::function<void(Difference, const RowPrint&, Row)>;

  RowComparer(const Settings& settings, Report report);

  // How many rows are compared without partitions.
  static size_t rows_within(size_t memory_bytes) { return RowIndex::rows_within(memory_bytes / 2); }

  // `handle` is what finds the row again: its key, or its locator.
  void add_target(const RowPrint& print, bool marked, Row handle);
  // An empty row stands for one that is in the source but cannot be written. It only keeps its key from being Extra.
  void add_source(const RowPrint& print, Row row);
  // Call it only if both reads were complete.
  void finish();

 private:
  struct Header {
    RowPrint print;
    bool flag = false;  // of a target row: marked; of a source row: it has values
  };
  using Visit = std::function<void(const Header&, Row)>;

  void end_target();
  [[nodiscard]] size_t partition_of(const RowPrint& print) const;
  static void put(Spool& spool, size_t partition, const Header& header, Row row);
  static Header take_header(const char*& at);
  void replay_target(size_t partition, const Visit& visit);
  void replay_source(size_t partition, const Visit& visit);
  void build_index(size_t partition);
  void match(const RowPrint& print, Row row);

  Settings settings_;
  Report report_;
  size_t partitions_ = 1;
  std::uint64_t target_rows_ = 0;
  bool target_ended_ = false;
  Spool target_;
  std::optional<Spool> source_;  // none if source rows are matched as they come
  RowIndex index_;
};

}  // namespace syncline
