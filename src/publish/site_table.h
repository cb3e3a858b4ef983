#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "connector/source.h"
#include "publish/applier.h"
#include "publish/site_store.h"

namespace syncline {

// A row as the subscriber and the publisher last agreed on it.
struct Agreed {
  bool is_stored = false;
  Packed row;
  std::uint64_t settled = 0;  // the hash of the subscriber's own row, if that is known to say the same
  // If `row` moved on while this export was being staged, what it was before.
  std::int64_t staged = 0;
  Packed former;
  size_t layout = 0;

  [[nodiscard]] Packed as_of(std::int64_t export_id) const { return staged == export_id && staged != 0 ? former : row; }
};

// One table at a subscriber: its two forms, and its agreed rows.
class SiteTable {
 public:
  // `theirs` are the publisher's columns, and `ours` is the subscriber's table.
  SiteTable(Target& target, size_t number, const SiteTableState& state, std::vector<Column> theirs, const Table& ours);

  static OwnTable agreed_table(Target& target, size_t number, bool has_integer_key);

  // Each gives why it does not fit, or the empty string.
  std::string to_site(std::string_view row, std::vector<Value>& out, Arena& arena);
  std::string key_to_site(std::string_view key, std::vector<Value>& out, Arena& arena);
  std::string key_to_publisher(std::string_view& key, Arena& arena);

  std::string_view key_of(std::string_view row, Arena& arena) const {
    return pack_cells(unpack(row, theirs_.size()), live.key, arena);
  }

  struct Seen {
    Packed row;  // in the publisher's form
    std::string unfit;
    bool is_respelled = false;  // that form would come back as other bytes
  };
  // A value that the agreed row accounts for is taken from there.
  Seen see(const Packed& ours, const Agreed& agreed, Arena& arena);

  // In the present layout. Through a source, it sees only what has been committed.
  std::vector<Agreed> read_agreed(std::span<const Item> items, Arena& arena, Source* through = nullptr);
  Agreed decode_agreed(Row stored, Arena& arena);
  Relayout& relayout(size_t layout) { return relayouts_[layout]; }
  // Collects writes until `flush_agreed`, which gives by how many the agreed rows have grown.
  void agree(std::string_view key, const Agreed& before, const Agreed& now);
  std::int64_t flush_agreed();

  [[nodiscard]] const std::vector<Column>& theirs() const { return theirs_; }
  [[nodiscard]] const OwnTable& agreed() const { return agreed_; }

  size_t number;
  LiveTable live;
  std::vector<bool> sums;

 private:
  Value id_of(std::string_view key, Arena& arena) const;
  std::string convert(std::vector<Conversion>& conversions, size_t cell, Value& value, Arena& arena) const;

  std::vector<Column> theirs_;
  bool has_integer_key_;
  OwnTable agreed_;
  std::vector<Conversion> down_;
  std::vector<Conversion> up_;
  std::deque<Relayout> relayouts_;
  Batch inserts_{6};
  Batch updates_{6};
  Batch erases_{1};
  Buffer scratch_;
  std::int64_t growth_ = 0;
};

// Never 0.
std::uint64_t settled_hash(std::string_view ours);

}  // namespace syncline
