#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "apply/counts.h"
#include "compare/spool.h"
#include "connector/target.h"
#include "state/rejects.h"

namespace syncline {

// In the order of writing: a row that goes may free a unique value for one that comes.
enum class Change : std::uint8_t { Delete, Update, Revive, Insert };

// The foreign keys that touch a table, while it is written together with its relatives.
struct Ties {
  std::function<bool()> suspend;          // gives false if they were suspended already
  std::span<const Reference> references;  // also those between its relatives
  bool is_parent = false;
  bool is_parent_by_values = false;  // a key refers to columns that an update can change
  bool is_strict = false;            // a refusal is no reason to suspend them
};

// The one way by which rows reach a table. It writes in batches, and splits a batch that the target refuses until the
// rows at fault stand alone and become rejects. All of it happens in the caller's transaction.
class ChangeWriter {
 public:
  struct Settings {
    Destination destination;
    std::string table_id;
    std::string table_name;  // for rejects; if empty, they are only counted
    bool reclaims = false;   // try Operation::Reclaim for a row whose insert is refused
    bool dry_run = false;    // count, and write nothing
    size_t batch_bytes = 0;
    Ties ties;
    bool checks_children = false;  // the caller suspends the ties before it deletes a row that has any
  };
  // Told of each row that becomes a reject.
  using OnReject = std::function<void(std::int64_t tag, const Reject&)>;

  ChangeWriter(Target& target, Settings settings, OnReject on_reject);

  // The row is copied. For Delete it is a key, or a locator. At most one change to a key may come between two flushes.
  // A row that repeats a unique value waits for the flush, since a later change may free that value.
  void add(Change change, Row row, std::int64_t tag);
  // Writes at once, without a copy. `tag_of` takes a position in `rows`.
  void insert(Rows rows, const std::function<std::int64_t(size_t)>& tag_of);
  void reject(Reject reject, std::int64_t tag);
  void reject(Row whole_row, std::string cause, std::int64_t tag);

  // Writes what is waiting, apart from rows that repeat a unique value.
  void send() {
    write_all_waiting(true);
    waiting_ = {};
  }
  // Writes all that is waiting, and gives the counts since the last flush.
  Counts flush();

 private:
  struct Waiting {
    Batch rows;
    std::vector<std::int64_t> tags;
  };

  [[nodiscard]] Operation operation_for(Change change) const;
  [[nodiscard]] Reject describe(Operation operation, Row row, std::string cause) const;
  // Gives the refusal, if there is one.
  std::optional<Error> attempt(Operation operation, Rows rows);
  void write(Change change, Rows rows, const std::function<std::int64_t(size_t)>& tag_of, bool may_hold);
  void write_waiting(Change change, bool may_hold);
  void write_all_waiting(bool may_hold);
  void replay(Spool& spool, Change change, const std::function<void(Row, std::int64_t tag)>& take) const;
  void retry_held(bool may_hold);
  bool are_blocked_by_each_other(Spool& held);
  bool replace_held_updates(Spool& held);

  Target& target_;
  Settings settings_;
  OnReject on_reject_;
  RejectLog rejects_;
  std::array<Waiting, 4> waiting_;  // by Change
  std::optional<Spool> held_;       // partitions by Change
  bool retrying_last_ = false;
  Counts counts_;
};

}  // namespace syncline
