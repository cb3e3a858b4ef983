#pragma once

#include <array>
#include <string>

#include "base/buffer.h"
#include "data/batch.h"
#include "data/table.h"

namespace syncline {

// The column as the target should see it under this rule, which may be empty.
Column masked_column(Column column, const std::string& rule);

// Tells two keys apart, and gives neither away.
std::string mask_key_check(const std::string& key);

// Replaces the values of one column.
class Mask {
 public:
  Mask(const std::string& rule, Type type, const std::string& key);

  void apply(Value& value, Arena& arena);

 private:
  enum class Rule : std::uint8_t { Null, Constant, Hash };

  Rule rule_ = Rule::Constant;
  std::string constant_;
  Type type_;
  std::array<unsigned char, 32> key_{};
  Buffer scratch_;
};

}  // namespace syncline
