#pragma once

#include "connector/intake.h"
#include "sync/bookmark.h"
#include "sync/partition_marks.h"
#include "sync/planner.h"
#include "sync/selection.h"

namespace syncline {

// Answers an Intake from the job's target.
class JobBriefing final : public Briefing {
 public:
  // `bookmark` is null if the source is to start from the beginning. It starts afresh if the target has lost rows that
  // it covers.
  JobBriefing(const SyncOptions& options, Planner& planner, const Selection& selection, Target& target,
              Bookmark* bookmark, PartitionMarks& marks);

  [[nodiscard]] Use use() const override { return bookmark_ == nullptr ? Use::Compare : Use::Feed; }
  [[nodiscard]] bool takes(const Table& table) const override { return selection_.chooses(table); }
  [[nodiscard]] TableOptions options_of(const TableName& table) override;
  [[nodiscard]] std::vector<TableName> fed_tables() const override;
  Recollection recall(const TableName& table) override;
  std::optional<Type> wanted_type(const TableName& table, const std::string& column) override;
  bool was_incremental() override { return bookmark_ != nullptr && bookmark_->is_incremental() && !options().reload; }
  std::string state() override { return bookmark_ == nullptr ? "" : bookmark_->state(); }
  bool is_known(const TableName& table, const std::string& id) override;
  std::vector<std::string> known_ids(const TableName& table, std::int64_t known_before) override;
  std::string target_name() override;
  Positions take_over(const std::vector<Partition>& partitions, bool fences) override;

  // Then the planner's picture of the target is out of date.
  [[nodiscard]] bool has_rewound() const { return has_rewound_; }

 private:
  // Whether the target still has what it got of this table.
  bool is_whole(const TableName& table);
  // Null unless the table's ids can be trusted.
  const TableRecord* record_with_ids(const TableName& table);

  Planner& planner_;
  const Selection& selection_;
  Target& target_;
  Bookmark* bookmark_;
  PartitionMarks& marks_;
  std::optional<KnownIds> known_;
  std::map<TableName, bool> is_whole_;
  bool has_rewound_ = false;
};

}  // namespace syncline
