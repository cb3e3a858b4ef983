#pragma once

#include <memory>

#include "adapter/adapter.h"
#include "base/frame_file.h"
#include "drivers/records/records.h"

namespace syncline::adapter {

// How far one reader has come in a structure.
struct Cursor {
  std::int64_t clock = 0;       // the adapter's, before the read
  std::int64_t whole_time = 0;  // ours, at the last whole read
  std::int64_t serial = 0;      // of the ledger's deletions
  std::uint64_t layout = 0;     // and all else whose change needs a whole read

  [[nodiscard]] Json json() const;
  // Empty for null.
  static std::optional<Cursor> from(const Json& json);
};

// One structure's records, or what has changed since a cursor, in a temporary file. It is complete, or it throws.
class Pull {
 public:
  struct Request {
    std::optional<Cursor> since;
    std::int64_t clock = 0;
    std::int64_t page_size = 2000;
  };
  Pull(Adapter& adapter, Structure structure, const Request& request, Cancellation& cancellation);

  [[nodiscard]] const Structure& structure() const { return structure_; }
  [[nodiscard]] bool is_whole() const { return is_whole_; }
  [[nodiscard]] const Cursor& cursor() const { return cursor_; }

  // Deletions come first, as records with only an id, so that a record which has come back wins.
  void scan(const records::TakeRecords& take) const;
  // Puts its ids into the ledger, once the rows are safe.
  void remember() const;

 private:
  bool fetch_deletions(const Cursor& since, const std::string& after, Cancellation& cancellation);
  void fetch_records(const Json& after, std::int64_t page_size, Cancellation& cancellation);

  Adapter& adapter_;
  Structure structure_;
  bool is_whole_ = true;
  std::int64_t began_ = 0;
  Cursor cursor_;
  FrameFile file_;
  std::vector<std::uint64_t> deletions_;  // places of pages
  std::vector<std::uint64_t> pages_;
};

// Of a record that a Pull has delivered. Empty if it has none, or no valid one.
std::optional<std::int64_t> modified_in(const Structure& structure, std::span<const records::Cell> record);

}  // namespace syncline::adapter
