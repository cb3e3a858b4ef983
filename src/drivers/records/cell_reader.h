#pragma once

#include <optional>

#include "data/conversion.h"
#include "drivers/records/records.h"

namespace syncline::records {

// How one column's cells become values.
struct Reading {
  Type type;
  char decimal_mark = '.';
  bool day_first = true;
  bool null_is_json = false;
  // The type is a database's, from before a transform. A cell must then be of the form that its values were given in.
  bool is_inherited = false;
};

// One thread uses it at a time.
class CellReader {
 public:
  explicit CellReader(Reading reading);

  // Empty if the cell is no value of the type. Its bytes go into the arena.
  std::optional<Value> read(const Cell& cell, Arena& arena);
  [[nodiscard]] const Reading& reading() const { return reading_; }

 private:
  std::optional<Value> read_typed(std::string_view text, Form form, Arena& arena);
  std::optional<Value> read_number(std::string_view text, Form form, Arena& arena);
  [[nodiscard]] std::optional<Value> read_moment(std::string_view text) const;
  Value read_json(const Cell& cell, Arena& arena);
  std::optional<Value> read_inherited(const Cell& cell, Arena& arena);

  Reading reading_;
  Conversion from_text_;
  Buffer scratch_;
};

// The mark before the fraction is only CSV's to choose.
inline bool is_spelled(Form form) { return form == Form::Bare || form == Form::Quoted || form == Form::Text; }
bool is_uuid(std::string_view text);
// \x and pairs of hex digits.
bool is_hex_bytes(std::string_view text);

}  // namespace syncline::records
