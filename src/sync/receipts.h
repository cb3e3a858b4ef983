#pragma once

#include <span>
#include <string>
#include <vector>

#include "connector/change_feed.h"
#include "sync/task.h"

namespace syncline {

// A receipt is a position in the source's history, # and a random word. The target commits it with the rows and then
// hands it to the source. So a source that has another one has been restored, or has purged what this target lacks.
std::string new_receipt(const std::string& position);
std::string position_of(const std::string& receipt);

// Outside a snapshot: removes the entries of these tags that all their readers have, and with `all` those of the tags
// that have none left. A reader that has expired lapses first.
void purge_history(ChangeFeed& feed, const std::set<Tag>& tags, bool all);

// What a source knows of the tables of one target.
class Receipts {
 public:
  Receipts(ChangeFeed& feed, Identity target) : feed_(feed), target_(std::move(target)) {}

  // Sets the receipt of each task under `trigger`. Gives false if one has none.
  bool read(std::span<Task* const> tasks);
  [[nodiscard]] const std::vector<Reader>& readers() const { return readers_; }

  [[nodiscard]] Reader reader_for(const TablePlan& plan, std::string receipt) const;
  // It no longer holds history, and its target catches up by comparison.
  static bool has_lapsed(const Reader& reader);

  // Outside the snapshot: hands in what has been committed, and purges what all readers have. With `all`, also for the
  // tables that have nothing new, which shows that the target is still there.
  void hand_in(std::span<Task* const> tasks, bool all);

 private:
  ChangeFeed& feed_;
  Identity target_;
  std::vector<Reader> readers_;
};

}  // namespace syncline
