#pragma once

#include "drivers/kafka/definition.h"
#include "drivers/kafka/field.h"
#include "drivers/records/json_cells.h"

namespace syncline::kafka {

// A topic's keys, rows and messages as JSON. Each result lasts until the next of its sort.
class Spelling {
 public:
  Spelling(const Definition& definition, const std::string& prefix);

  // The cells are the key's. A table without one numbers its rows.
  std::string_view key(Row cells);
  // The cells are the definition's.
  std::string_view row(Row cells);
  // `places` has for each of the definition's columns its place among the cells, or none.
  void read_row(std::string_view row, std::span<const size_t> places, std::span<Value> cells, Arena& arena);
  // Where a key sorts in the cache: at its first cell, if that is an integer.
  [[nodiscard]] std::int64_t position(std::string_view key) const;

  std::string_view key_message(std::string_view key);
  // Either row may be empty.
  std::string_view message(char operation, std::string_view before, std::string_view after);
  // Two spellings give a key the same bytes exactly if this is the same.
  [[nodiscard]] const std::string& key_schema() const { return key_schema_; }

 private:
  struct Member {
    std::string head;  // up to its value
    Field field;
  };
  std::string_view spell(const std::vector<Member>& members, Row cells, Buffer& out);

  std::vector<Member> key_;
  std::vector<Member> columns_;
  std::string key_schema_;
  std::string key_head_;
  std::string head_;
  std::string source_;
  records::JsonReader reader_;
  Buffer key_text_;
  Buffer row_text_;
  Buffer key_message_;
  Buffer message_;
  Buffer scratch_;
};

}  // namespace syncline::kafka
