#include "publish/merge.h"

#include "publish/sums.h"

namespace syncline {
namespace {

Merged parked(const Packed& publisher, ConflictKind kind, std::string cause, std::vector<std::string> contested = {}) {
  return {
      .row = publisher, .conflict = kind, .waits = true, .contested = std::move(contested), .cause = std::move(cause)};
}

// One side has deleted the row, and the other has written it.
Merged merge_existence(const MergeRules& rules, const Packed& subscriber, const Packed& publisher,
                       const Stance& stance) {
  std::string cause = subscriber ? "the publisher deleted a row that the subscriber changed"
                                 : "the subscriber deleted a row that the publisher changed";
  const Policy policy = stance.overruling.value_or(rules.of_rows);
  if (policy == Policy::Manual) return parked(publisher, ConflictKind::Delete, cause);
  bool subscriber_wins = policy == Policy::Subscriber;
  if (policy == Policy::Latest) {
    subscriber_wins = stance.existence == Stance::Existence::LaterWins
                          ? stance.subscriber_is_later
                          : subscriber && stance.existence == Stance::Existence::EditWins;
  }
  return {.row = subscriber_wins ? subscriber : publisher,
          .conflict = ConflictKind::Delete,
          .winner = subscriber_wins ? Winner::Subscriber : Winner::Publisher,
          .cause = std::move(cause)};
}

class ColumnMerger {
 public:
  ColumnMerger(const MergeRules& rules, const Packed& base, std::string_view subscriber, std::string_view publisher,
               const Stance& stance, Arena& arena)
      : rules_(rules),
        stance_(stance),
        arena_(arena),
        has_base_(base.has_value()),
        base_(base ? unpack(*base, rules.columns.size()) : std::vector<Value>(rules.columns.size())),
        theirs_(unpack(subscriber, rules.columns.size())),
        row_(unpack(publisher, rules.columns.size())),
        publisher_(publisher) {}

  Merged run() {
    for (size_t i = 0; i < row_.size(); ++i) {
      if (rules_.columns[i].generated || (has_base_ && is_same_value(theirs_[i], base_[i]))) continue;
      const bool counts = rules_.policies[i] == Policy::Sum && !row_[i].is_null() && !theirs_[i].is_null();
      counts ? add(i) : choose(i);
    }
    if (!blocker_.empty()) return parked(publisher_, ConflictKind::Edits, blocker_, merged_.contested);
    merged_.row = pack(row_, arena_);
    if (!unsure_.empty()) return unsure_sum(merged_.row, unsure_);
    if (merged_.winner != Winner::Nobody) {
      merged_.conflict = ConflictKind::Edits;
      merged_.cause = has_base_ ? "both sides changed the same column" : "both sides inserted this key";
    }
    return merged_;
  }

 private:
  void add(size_t i) {
    if (stance_.sums == Stance::Sums::Unsure) unsure_.push_back(rules_.columns[i].name);
    if (stance_.sums != Stance::Sums::Add) return;
    if (is_same_value(row_[i], base_[i])) {
      row_[i] = theirs_[i];
    } else if (const auto sum = add_difference(row_[i], base_[i], theirs_[i], rules_.columns[i].type, arena_)) {
      row_[i] = *sum;
    } else if (stance_.overruling) {
      choose(i);
    } else {
      merged_.contested.push_back(rules_.columns[i].name);
      blocker_ = "the sum does not fit its column, or a value is no number";
    }
  }

  void choose(size_t i) {
    if (is_same_value(row_[i], theirs_[i])) return;
    if (has_base_ && is_same_value(row_[i], base_[i])) {
      row_[i] = theirs_[i];
      return;
    }
    merged_.contested.push_back(rules_.columns[i].name);
    const Policy policy = stance_.overruling.value_or(rules_.policies[i]);
    if (policy == Policy::Manual) blocker_ = "both sides changed a column whose policy is manual";
    const bool theirs = policy == Policy::Subscriber || (policy != Policy::Publisher && stance_.subscriber_is_later);
    if (theirs) row_[i] = theirs_[i];
    const Winner winner = theirs ? Winner::Subscriber : Winner::Publisher;
    merged_.winner = merged_.winner == Winner::Nobody || merged_.winner == winner ? winner : Winner::Both;
  }

  const MergeRules& rules_;
  const Stance& stance_;
  Arena& arena_;
  bool has_base_;
  std::vector<Value> base_;
  std::vector<Value> theirs_;
  std::vector<Value> row_;
  std::string_view publisher_;
  Merged merged_;
  std::string blocker_;
  std::vector<std::string> unsure_;
};

}  // namespace

Merged unsure_sum(const Packed& row, std::vector<std::string> columns) {
  return parked(row, ConflictKind::Sum, "after a restore, it cannot be told whether this change is already counted",
                std::move(columns));
}

Merged merge(const MergeRules& rules, const Packed& base, const Packed& subscriber, const Packed& publisher,
             const Stance& stance, Arena& arena) {
  if (!subscriber) {
    if (!base || !publisher) return {.row = publisher};
    return publisher == base && !stance.publisher_touched ? Merged()
                                                          : merge_existence(rules, subscriber, publisher, stance);
  }
  if (!publisher) {
    if (!base) return {.row = subscriber};
    return subscriber == base && !stance.subscriber_touched ? Merged()
                                                            : merge_existence(rules, subscriber, publisher, stance);
  }
  if (!base && stance.twins != Stance::Twins::Merge) {
    if (stance.twins == Stance::Twins::ParkIfDifferent && subscriber == publisher) return {.row = publisher};
    return parked(publisher, ConflictKind::Key, "each side has its own row with this key");
  }
  const bool plain = stance.sums == Stance::Sums::Add && std::ranges::none_of(rules.columns, &Column::generated);
  if (publisher == base && plain) return {.row = subscriber};
  return ColumnMerger(rules, base, *subscriber, *publisher, stance, arena).run();
}

}  // namespace syncline
