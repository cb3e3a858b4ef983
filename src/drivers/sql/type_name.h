#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace syncline::sql {

// "TIMESTAMP(3) WITH TIME ZONE" is the words "timestamp with time zone" and the modifier 3.
struct TypeName {
  std::string words;
  std::vector<int> modifiers;

  explicit TypeName(std::string_view text);
  [[nodiscard]] int modifier(size_t position, int otherwise) const {
    return position < modifiers.size() ? modifiers[position] : otherwise;
  }
};

}  // namespace syncline::sql
