#pragma once

#include <string>
#include <vector>

#include "data/table.h"

namespace syncline::kafka {

// A table as a topic holds it. The last message of each key is spelled by it, but may lack columns that came later.
struct Definition {
  Table table;  // its types are a topic's
  std::string topic;
  int partitions = 0;
  bool has_schemas = true;
  bool is_shadow = false;  // its rows are only in the cache

  static Definition decode(const std::string& text);
  [[nodiscard]] std::string encode() const;
  [[nodiscard]] std::vector<std::string> key() const;
};

// As `topic_type`, with what a conversion must check.
Type column_type(const Type& type);

}  // namespace syncline::kafka
