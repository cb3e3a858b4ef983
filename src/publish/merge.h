#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/table.h"
#include "publish/items.h"

namespace syncline {

enum class Policy : std::uint8_t { Latest, Publisher, Subscriber, Manual, Sum };
constexpr std::string_view kPolicies = "latest|publisher|subscriber|manual|sum";

struct MergeRules {
  std::vector<Column> columns;
  std::vector<Policy> policies;     // one for each
  Policy of_rows = Policy::Latest;  // between an edit and a delete

  [[nodiscard]] bool has_sums() const { return std::ranges::count(policies, Policy::Sum) > 0; }
};

// What is known besides the three rows.
struct Stance {
  enum class Existence : std::uint8_t { EditWins, PublisherWins, LaterWins };
  enum class Twins : std::uint8_t { Merge, Park, ParkIfDifferent };  // two inserts of one key
  enum class Sums : std::uint8_t { Add, Leave, Unsure };

  bool subscriber_is_later = false;  // a tie goes to the publisher
  bool subscriber_touched = false;   // wrote the row, even if to the same values
  bool publisher_touched = false;
  Existence existence = Existence::EditWins;
  Twins twins = Twins::Merge;
  Sums sums = Sums::Add;
  std::optional<Policy> overruling;  // instead of any policy but Sum
};

enum class ConflictKind : std::uint8_t { Edits, Delete, Key, Constraint, Unfit, AtSubscriber, Sum, Discarded, Outside };
enum class Winner : std::uint8_t { Nobody, Publisher, Subscriber, Both };

struct Merged {
  Packed row;  // what the publisher should have
  // If a version has lost, or a person must decide. Then nothing is merged, unless the kind is Sum.
  std::optional<ConflictKind> conflict;
  bool waits = false;
  Winner winner = Winner::Nobody;
  std::vector<std::string> contested;  // columns
  std::string cause;
};

// The publisher keeps `row`, and a person says whether to count the difference.
Merged unsure_sum(const Packed& row, std::vector<std::string> columns = {});

// A side has changed what differs from the base, which is the row as both last agreed on it. So clocks never decide
// whether there is a conflict, only who wins one.
Merged merge(const MergeRules& rules, const Packed& base, const Packed& subscriber, const Packed& publisher,
             const Stance& stance, Arena& arena);

}  // namespace syncline
