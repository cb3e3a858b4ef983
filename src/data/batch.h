#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/value.h"

namespace syncline {

// Memory that is handed out in pieces and taken back all at once. Pieces never move.
class Arena {
 public:
  char* allocate(size_t size) {
    used_bytes_ += size;
    if (size >= free_bytes_) return allocate_slowly(size);
    free_bytes_ -= size;
    next_ += size;
    return next_ - size;
  }
  std::string_view keep(std::string_view bytes) {
    char* copy = allocate(bytes.size());
    std::copy(bytes.begin(), bytes.end(), copy);
    return {copy, bytes.size()};
  }
  void clear();
  [[nodiscard]] size_t used_bytes() const { return used_bytes_; }

 private:
  char* allocate_slowly(size_t size);

  std::vector<std::unique_ptr<char[]>> blocks_;  // of one size, kept for reuse
  std::vector<std::unique_ptr<char[]>> large_;
  size_t blocks_in_use_ = 0;
  char* next_ = nullptr;
  size_t free_bytes_ = 0;
  size_t used_bytes_ = 0;
};

// Consecutive rows of one width, borrowed from a Batch.
struct Rows {
  std::span<const Value> cells;
  size_t width = 1;

  [[nodiscard]] size_t size() const { return cells.size() / width; }
  Row operator[](size_t row) const { return cells.subspan(row * width, width); }
  [[nodiscard]] Rows slice(size_t first, size_t count) const {
    return {cells.subspan(first * width, count * width), width};
  }
};

// Rows of one table, and the bytes that their values point to. Clearing it keeps its buffers.
class Batch {
 public:
  // About a row from outside a database.
  struct Remark {
    size_t row = 0;
    bool is_deleted = false;  // only under ReadRequest::with_deleted
    // Otherwise it could not be read. Unless only a value is at fault, its cells are a guess, and so is its key.
    bool has_bad_value = false;
    std::string cause;
    std::string text;
    // Cells that an update has left out because it did not change them. Whoever fills them in clears the cause.
    std::vector<size_t> unchanged;
  };

  Batch() = default;
  explicit Batch(size_t width) : width_(width) {}

  void reset(size_t width) {
    width_ = width;
    cells_.clear();
    remarks_.clear();
    arena_.clear();
  }
  void clear() { reset(width_); }

  // A new row of NULLs, valid until the next is added.
  std::span<Value> add_row() {
    cells_.resize(cells_.size() + width_);
    return std::span(cells_).last(width_);
  }
  void add_copy(Row row) {
    for (const Value& value : row) {
      cells_.push_back(value.has_bytes() ? Value::of_bytes(value.tag(), arena_.keep(value.bytes())) : value);
    }
  }
  void truncate(size_t rows) { cells_.resize(rows * width_); }

  std::span<Value> operator[](size_t row) { return std::span(cells_).subspan(row * width_, width_); }
  [[nodiscard]] Rows rows() const { return {cells_, width_}; }
  [[nodiscard]] size_t size() const { return cells_.size() / width_; }
  [[nodiscard]] bool empty() const { return cells_.empty(); }
  [[nodiscard]] size_t used_bytes() const { return cells_.size() * sizeof(Value) + arena_.used_bytes(); }
  Arena& arena() { return arena_; }
  // In the order of their rows.
  std::vector<Remark>& remarks() { return remarks_; }

 private:
  size_t width_ = 1;
  std::vector<Value> cells_;
  std::vector<Remark> remarks_;
  Arena arena_;
};

}  // namespace syncline
