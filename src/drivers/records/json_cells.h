#pragma once

#include <simdjson.h>

#include <unordered_map>

#include "drivers/records/records.h"

namespace syncline::records {

// Thrown for a record that is no JSON. It may be caught to go on with the next.
struct Malformed {
  const char* cause;
};

template <class Result>
auto or_malformed(Result&& result) {
  if (result.error() != simdjson::SUCCESS) throw Malformed{"it is not valid JSON"};
  return std::forward<Result>(result).value_unsafe();
}

// Checks a value, and gives it as it is written. The cell points into the document, or for a string with escapes into
// the arena. Throws ErrorKind::Failed beyond kMostNesting.
Cell json_cell(simdjson::ondemand::value value, simdjson::ondemand::document& document, Arena& arena);

// Gives each name in a table's objects a place, in the order in which they turn up.
class Members {
 public:
  // Throws ErrorKind::Failed beyond kMostColumns.
  size_t place_of(std::string_view name, size_t expected = SIZE_MAX) {
    return expected < names_.size() && names_[expected] == name ? expected : look_up(name);
  }
  void keep_first(size_t count);
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  // Appends a cell for each name so far. `cell_of` takes a place and a value.
  template <class CellOf>
  void read(simdjson::ondemand::object object, std::vector<Cell>& cells, CellOf cell_of) {
    const size_t first = cells.size();
    cells.resize(first + names_.size());
    size_t place = SIZE_MAX;
    for (auto member : object) {
      place = place_of(or_malformed(member.unescaped_key()), place + 1);
      if (first + place >= cells.size()) cells.resize(first + place + 1);
      if (cells[first + place].form() != Form::Absent) throw Malformed{"it has a name twice"};
      cells[first + place] = cell_of(place, or_malformed(member.value()));
    }
  }

 private:
  size_t look_up(std::string_view name);

  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t> places_;
};

// Parses texts that have no room after them. Each document lasts until the next.
class JsonReader {
 public:
  simdjson::ondemand::document& open(std::string_view text);

 private:
  Buffer padded_;
  simdjson::ondemand::parser parser_;
  simdjson::ondemand::document document_;
};

}  // namespace syncline::records
