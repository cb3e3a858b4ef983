#pragma once

#include <arrow/array.h>

#include "base/buffer.h"
#include "data/batch.h"
#include "data/type.h"

// Arrow's values as ours.

namespace syncline::file {

// Lists, structures and maps are JSON. Throws for a type that it does not know.
Type type_of(const arrow::DataType& type);

// Thrown for a value that has no form here.
struct Unreadable {
  const char* cause;
};

// Reads one array as `type_of` says, or if `as_text` a time in nanoseconds as text with all its digits.
class ArrayReader {
 public:
  ArrayReader(const arrow::Array& array, bool as_text);

  Value at(std::int64_t row, Arena& arena);
  [[nodiscard]] bool has_nanoseconds() const;

 private:
  void append_json(Buffer& out, std::int64_t row, Arena& arena);
  void append_members(Buffer& out, std::int64_t row, Arena& arena);
  Value time_at(std::int64_t row, Arena& arena);
  [[nodiscard]] std::int64_t count_at(std::int64_t row) const;

  const arrow::Array* array_;
  arrow::Type::type id_;
  Kind kind_;
  bool as_text_;
  std::vector<ArrayReader> children_;
  Buffer scratch_;
  Buffer json_;
};

}  // namespace syncline::file
