#pragma once

#include <set>
#include "adapter/courier.h"
#include "adapter/pull.h"
#include "drivers/records/cell_reader.h"
#include "publish/items.h"
#include "publish/layout.h"
#include "publish/site.h"

namespace syncline::adapter {

// One published table beside its structure. For each row the local store has the version that the record was last known
// to have, and perhaps one that is due to be written. A record that is read back as it was written is no change, so
// nothing echoes.
class SiteTable {
 public:
  SiteTable(Adapter& adapter, const std::vector<Structure>& structures, PublishedTable published,
            Cancellation& cancellation);

  [[nodiscard]] const PublishedTable& published() const { return published_; }
  [[nodiscard]] const Courier& courier() const { return courier_; }
  // Whether a new record needs a key from us.
  [[nodiscard]] bool makes_keys() const { return makes_keys_; }
  [[nodiscard]] std::uint64_t agreed_rows() const;

  // The rest, except for `deliver` and `mend_references`, belongs in a transaction.

  struct Collecting {
    std::int64_t batch = 0;
    std::optional<DeleteLimit> max_delete;
    std::function<Value(Arena&)> new_key;
    std::function<void(const Item&)> take;
  };
  // Turns what differs from the agreed rows into items, and agrees on it.
  void collect(const Pull& pull, const Collecting& collecting);
  void collect_refusals(const std::function<void(const Item&)>& take);

  // Makes an item due, unless the row has changed here after that batch.
  void accept(const Item& item, std::int64_t imported_batch, Counts& counts);
  // Around the items of a table that comes complete.
  void begin_sweep();
  void end_sweep(const Offer& offer, Counts& counts);
  // Writes the deletes that are due, or the rest. Gives whether the publisher must hear of something.
  bool deliver(bool deletes);
  // Writes the references again, if a record that they may name has got a new id.
  void mend_references();

  void relayout(const Layout& former);
  void forget();

 private:
  struct Kept {
    std::string packed_key;
    std::optional<std::string> agreed;
    std::string modified;
    std::int64_t batch = 0;
    bool is_due = false;
    std::optional<std::string> wanted;
    std::set<std::string> unsent;  // columns whose agreed values the record never got, for want of a writable field
    bool is_unfit = false;         // the publisher has heard so, and must hear when that ends
  };
  struct ColumnReader {
    records::CellReader cells;
    Conversion conversion;
  };

  [[nodiscard]] std::optional<Kept> find(std::string_view key) const;
  void keep(std::string_view key, const Kept& row);
  void see(std::string_view key);
  // In key order, and a few at a time, so that the visitor may change them.
  void each_unseen(const std::function<void(const std::string& key)>& visit);
  // Fills in the columns that have fields. Gives why one does not fit, if so.
  std::string read_record(std::span<const records::Cell> record, std::vector<Value>& row, Arena& arena);
  void take_record(std::span<const records::Cell> record, const Collecting& collecting);
  // The agreed row, as far as the record can be expected to show it.
  [[nodiscard]] std::optional<std::string> shown_part(const Kept& kept) const;
  [[nodiscard]] std::set<std::string> unsent_after_delivery(const Kept& kept) const;
  void drop_unsent(Kept& kept, bool also_read_only) const;
  void take_deletion(const std::string& key, const Collecting& collecting);
  [[nodiscard]] std::optional<std::string> key_of(std::string_view id) const;

  Adapter& adapter_;
  LocalStore& store_;
  PublishedTable published_;
  Courier courier_;
  Ledger ledger_;
  std::vector<std::optional<ColumnReader>> readers_;
  bool makes_keys_ = false;
  bool sweeps_ = false;
  std::uint64_t added_ = 0;  // during a sweep
};

}  // namespace syncline::adapter
