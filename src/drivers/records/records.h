#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "data/batch.h"

// Rows from files and scripts, before their columns have types.

namespace syncline::records {

constexpr size_t kMostRecordBytes = size_t{64} << 20U;
constexpr size_t kMostColumns = 2000;
constexpr int kMostNesting = 256;

// What its way of writing says about a value.
enum class Form : std::uint8_t {
  Absent,     // the record does not mention the column
  Unchanged,  // as in the last record with its key
  Null,
  Blank,    // NULL, unless the column is text
  Bare,     // of CSV: it may be anything, and may have spaces around it
  Quoted,   // the same without spaces, and only if its writer does not quote all text
  String,   // of JSON: text, or the text form of a type that JSON lacks
  Text,     // nothing else
  Number,   // as JSON writes it
  Real,     // a double's text form
  Decimal,  // a decimal's
  Boolean,
  Json,
};

class Cell {
 public:
  Cell() = default;
  Cell(Form form, std::string_view text) : data_(text.data()), size_(text.size()), form_(form) {}

  [[nodiscard]] Form form() const { return form_; }
  [[nodiscard]] std::string_view text() const { return {data_, size_}; }

 private:
  const char* data_ = nullptr;
  std::uint32_t size_ = 0;
  Form form_ = Form::Absent;
};

// Some records of one file or one batch, and the bytes that their cells point to.
struct Records {
  struct Entry {
    size_t end = 0;          // in `cells`; a record may have fewer cells than there are names
    std::uint64_t line = 0;  // or its number
  };

  std::string origin;  // what stands before a line's number in a message
  char delimiter = 0;  // of CSV
  std::vector<std::string> names;
  std::vector<Cell> cells;
  std::vector<Entry> entries;
  std::vector<Batch::Remark> remarks;
  std::vector<std::string> notes;
  Buffer bytes;
  Arena arena;

  void clear() {
    cells.clear();
    entries.clear();
    remarks.clear();
    notes.clear();
    bytes.clear();
    arena.clear();
  }
  // For the record whose cells came last, before `end_record`.
  void add_flaw(std::uint64_t line, std::string_view cause, std::string_view text) {
    remarks.push_back({.row = entries.size(),
                       .cause = origin + std::to_string(line) + ": " + std::string(cause),
                       .text = std::string(text)});
  }
  void end_record(std::uint64_t line) { entries.push_back({cells.size(), line}); }
  [[nodiscard]] std::span<const Cell> operator[](size_t record) const {
    const size_t first = record == 0 ? 0 : entries[record - 1].end;
    return std::span(cells).subspan(first, entries[record].end - first);
  }
};

// The taker may swap the records for others.
using TakeRecords = std::function<void(Records&)>;
// Delivers the same records each time, or throws.
using Scan = std::function<void(const TakeRecords&)>;

}  // namespace syncline::records
