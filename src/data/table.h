#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/type.h"

namespace syncline {

struct TableName {
  std::string schema;  // empty for the database's default schema
  std::string name;

  [[nodiscard]] std::string display() const { return schema.empty() ? name : schema + "." + name; }
  auto operator<=>(const TableName&) const = default;
};

// What a column gets when an insert does not name it.
struct Default {
  enum class Form : std::uint8_t {
    None,
    Literal,  // `text` is the value's text form
    Now,
    Counter,  // a generated key
    Other,
  };

  Form form = Form::None;
  std::string text;
  std::string native;  // in the SQL of the column's engine; empty if it depends on objects of that database

  bool operator==(const Default&) const = default;
};

struct Column {
  std::string name;
  Type type;
  bool nullable = true;
  Default fallback;
  std::int64_t next_count = 0;  // of a Counter; 0 if unknown
  bool generated = false;       // computed by the engine, so it cannot be written
  bool self_updating = false;   // set by the engine at each update that does not name it
  // For an integer that is generated or refers to another table: the type to give it in another engine under --ddl
  // full, where both ends of a foreign key may have to agree.
  std::optional<Type> key_type;

  [[nodiscard]] bool has_default() const { return fallback.form != Default::Form::None; }
  [[nodiscard]] bool counts() const { return fallback.form == Default::Form::Counter; }
};

// An index on whole columns, over all rows.
struct Index {
  std::string name;
  std::vector<std::string> columns;
  bool unique = false;
  bool primary = false;  // outside a database, a primary key may be declared and yet not unique
};

struct ForeignKey {
  std::string name;
  std::vector<std::string> columns;
  TableName parent;
  std::vector<std::string> parent_columns;
  std::string on_delete = "NO ACTION";
  std::string on_update = "NO ACTION";
  bool deferrable = false;
  bool deferred = false;

  [[nodiscard]] bool links_like(const ForeignKey& other) const {
    return columns == other.columns && parent == other.parent && parent_columns == other.parent_columns;
  }
};

struct Table {
  TableName name;
  std::vector<Column> columns;
  std::vector<Index> indexes;
  std::vector<ForeignKey> foreign_keys;
  bool base = true;        // false for views, partitions and the like, which are copied only when named
  bool writable = true;    // false for views, and for tables whose writes cannot be rolled back
  bool elsewhere = false;  // a virtual or foreign table: it has rows of its own, but is no base table
  bool partitioned = false;
  bool is_counted = false;        // its rows come from outside a database, and `estimated_rows` is exact
  bool refers_elsewhere = false;  // it has a foreign key into another database, which is not listed
  std::uint64_t estimated_rows = 0;
  std::uint64_t estimated_bytes = 0;

  [[nodiscard]] const Column* column(std::string_view wanted) const {
    const auto found = std::ranges::find(columns, wanted, &Column::name);
    return found == columns.end() ? nullptr : &*found;
  }
  Column* column(std::string_view wanted) {
    const auto found = std::ranges::find(columns, wanted, &Column::name);
    return found == columns.end() ? nullptr : &*found;
  }

  // The primary key, or else the narrowest unique index without nullable columns; null if there is neither.
  [[nodiscard]] const Index* natural_key() const {
    const Index* best = nullptr;
    for (const Index& index : indexes) {
      if (index.primary) return &index;
      const bool solid = std::ranges::none_of(index.columns, [this](const auto& n) { return column(n)->nullable; });
      if (index.unique && solid && (best == nullptr || index.columns.size() < best->columns.size())) best = &index;
    }
    return best;
  }

  // Whether no two rows can agree in all these columns, apart from NULLs.
  [[nodiscard]] bool enforces(const std::vector<std::string>& key) const {
    const auto in_key = [&](const std::string& each) { return std::ranges::count(key, each) > 0; };
    return std::ranges::any_of(
        indexes, [&](const Index& index) { return index.unique && std::ranges::all_of(index.columns, in_key); });
  }

  [[nodiscard]] bool has_index_starting_with(std::string_view first) const {
    return std::ranges::any_of(indexes, [&](const Index& index) { return index.columns.front() == first; });
  }
};

}  // namespace syncline
