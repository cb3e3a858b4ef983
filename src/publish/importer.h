#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "publish/publisher.h"
#include "publish/relays.h"
#include "publish/row_times.h"

namespace syncline {

// A part of a subscriber's journal, fetched and waiting to be imported.
class Incoming {
 public:
  // `tables` are those that are shared with it, by name.
  Incoming(std::vector<TableName> tables, size_t memory_bytes)
      : tables_(std::move(tables)), items_(tables_.size() + 1, memory_bytes) {}

  void add(const Piece& piece);

  [[nodiscard]] size_t size() const { return items_.total(); }
  // It has only changes to rows, and no word of a refusal or a misfit.
  [[nodiscard]] bool is_plain() const { return is_plain_; }
  // Of its keys; see hash_of_key.
  std::span<const std::uint64_t> sorted_hashes();

 private:
  friend class Importer;

  std::vector<TableName> tables_;
  ItemSpool items_;  // by table; the last part is for tables that are no longer shared, and their notes say which
  std::vector<std::uint64_t> hashes_;
  bool is_plain_ = true;
  std::set<std::pair<size_t, std::string>> strays_;  // by table and key
};

// Merges a subscriber's changes into the publisher's tables, and keeps what loses or must wait.
class Importer final : Applier::Client {
 public:
  enum class Mode : std::uint8_t {
    Usual,
    InGap,    // into a publisher that was restored
    Discard,  // only keep what differs
  };
  struct Settings {
    Mode mode = Mode::Usual;
    GapItem gap_item = GapItem::Unsent;
    bool is_staging = false;  // an export to this subscriber is under way
    size_t memory_bytes = 0;
    TimesByKey* known_times = nullptr;  // of all rows, kept up to date from one import to the next
    const Arrived* arrived = nullptr;   // for GapItem::Export
  };
  struct Result {
    Counts counts;
    std::int64_t last_change = 0;
    std::uint64_t conflicts = 0;  // new ones
  };

  Importer(Desk& desk, Subscriber& subscriber, const std::vector<Shared>& tables, const Settings& settings);

  // In one transaction, which also tries the parked rows again. `conclude` is called in that.
  // It gives nothing, and has written nothing, if a remote site's row turned out to lie outside its filter. Another
  // Importer then parks that row.
  std::optional<Result> run(Incoming& incoming, const std::function<void(const Result&)>& conclude);

 private:
  struct Decision {
    Item item;  // with what was parked before it
    Packed ours;
    Merged merged;
    Conflict* parked = nullptr;
    std::vector<RelayId> awaited;
    bool is_skipped = false;
    bool is_quiet = false;  // what loses is only an earlier state of what wins
  };
  using RowName = std::pair<size_t, std::string>;

  void read_waiting();
  // Read when first needed, since most imports meet no conflict.
  TimesByKey& times();
  RowTimes times_of(size_t table, const Decision& decision);
  void sort_in(size_t table, const Item& item, Applier& applier);
  void note_refusal(size_t table, const Item& item);
  void note_unfit(size_t table, const Item& item);
  void note_narrowing(size_t table, const Item& item);
  void note_homeless(const Item& item);
  void retry_parked(Applier& applier);

  void decide(size_t table, std::span<const Item> items, std::span<Applier::Step> steps, Arena& arena) override;
  void decide_one(size_t table, Decision& decision, Arena& arena);
  Item combined(size_t table, const Conflict& parked, Item item, Arena& arena) const;
  [[nodiscard]] std::string parked_parent(size_t table, std::string_view row, Arena& arena) const;
  void record(size_t table, std::span<const Item> items, std::span<const Applier::Step> steps) override;
  void note_holdings(size_t table, std::span<const Item> items, std::span<const Applier::Step> steps);
  void record_conflict(size_t table, const Decision& decision);
  void record_arrival(size_t table, const Decision& decision, std::vector<Arrival>& arrivals);

  [[nodiscard]] Conflict describe(size_t table, const Item& item, const Packed& ours, const Merged& merged) const;
  // A waiting one takes the place of `former`, if there is one.
  void keep(size_t table, Conflict conflict, Conflict* former);
  void save_conflicts();
  [[nodiscard]] bool is_fenced(size_t table) const { return subscriber_.is_remote() && !tables_[table].filter.empty(); }
  [[nodiscard]] bool is_in_gap() const { return settings_.mode == Mode::InGap; }
  [[nodiscard]] bool is_export() const { return settings_.gap_item == GapItem::Export; }

  Desk& desk_;
  Subscriber& subscriber_;
  const std::vector<Shared>& tables_;
  Settings settings_;
  std::vector<const Shared*> touched_;
  std::vector<std::uint64_t> hashes_;  // of the keys that come
  std::optional<TimesByKey> own_times_;
  std::map<RowName, Conflict> parked_;    // that hold their rows
  std::map<RowName, Conflict> refusals_;  // by the subscriber
  std::set<RowName> renewed_;             // parked rows that have changed again
  std::vector<Conflict> added_;
  std::vector<Conflict> changed_;
  std::set<size_t> crowded_;  // tables that got a key which the publisher's own counter would come to
  std::vector<Decision> decisions_;
  std::set<RowName>* strays_ = nullptr;
  Result result_;
};

}  // namespace syncline
