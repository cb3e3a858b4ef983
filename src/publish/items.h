#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compare/spool.h"
#include "data/batch.h"
#include "data/table.h"

namespace syncline {

// A row or a key as in data/row_codec.h, in the publisher's form. Nothing stands for a row that is not there.
using Packed = std::optional<std::string_view>;

// A change to one row, as it travels either way. It borrows its bytes.
struct Item {
  // From a subscriber.
  static constexpr unsigned kTouched = 1;      // the application wrote the row, even if to the same values
  static constexpr unsigned kUnfit = 2;        // the publisher's types cannot hold it; see `note`
  static constexpr unsigned kRefused = 4;      // `after` came from the publisher and could not be stored; see `note`
  static constexpr unsigned kWantsEcho = 8;    // the subscriber needs the publisher's row again
  static constexpr unsigned kRecovered = 16;   // it was made on a restored database
  static constexpr unsigned kUnsure = 32;      // and a part of it may have been sent before the restore
  static constexpr unsigned kWasSent = 1024;   // or, to go by its time, all of it
  static constexpr unsigned kNarrowed = 2048;  // it also changed a column that is gone; `note` has the whole row
  // From the publisher. With sums, `note` is a SumNote.
  static constexpr unsigned kEdited = 64;     // by the publisher's own application
  static constexpr unsigned kRelayed = 128;   // from another subscriber
  static constexpr unsigned kFiltered = 256;  // it is gone only from this subscriber's view, or that is not known
  static constexpr unsigned kWithheld = 512;  // leave the row as it is

  std::string_view key;
  Packed before;  // as both sides last agreed on it
  Packed after;
  std::int64_t time = 0;  // of the last write, by its database's clock; see data/temporal.h
  unsigned flags = 0;
  std::string_view note;

  [[nodiscard]] bool has(unsigned flag) const { return (flags & flag) != 0; }
};

void put_item(Buffer& out, const Item& item);
Item take_item(const char*& at);
std::vector<Item> items_in(std::string_view bytes);

std::string_view pack(Row row, Arena& arena);
std::string_view pack_cells(Row row, std::span<const size_t> cells, Arena& arena);
// The packed key of the row that a row refers to.
std::string parent_key(const Table& table, const ForeignKey& key, Row row, Arena& arena);
std::vector<Value> unpack(std::string_view bytes, size_t width);
bool is_same_value(const Value& a, const Value& b);

// Items in numbered parts, in bounded memory.
class ItemSpool {
 public:
  ItemSpool(size_t parts, size_t memory_bytes)
      : spool_(std::max<size_t>(parts, 1), memory_bytes),
        counts_(parts),
        chunk_bytes_(std::clamp<size_t>(memory_bytes / 8, 32'768, 1U << 20U)) {}

  void add(size_t part, const Item& item);
  // In order, and at most `most_items` at a time. The items lie in the bytes.
  using Take = std::function<void(std::string_view bytes, std::span<const Item>)>;
  void chunks(size_t part, const Take& take, size_t most_items = SIZE_MAX);

  [[nodiscard]] std::uint64_t count(size_t part) const { return counts_[part]; }
  [[nodiscard]] std::uint64_t total() const { return total_; }

 private:
  Spool spool_;
  std::vector<std::uint64_t> counts_;
  std::uint64_t total_ = 0;
  size_t chunk_bytes_;
};

}  // namespace syncline
