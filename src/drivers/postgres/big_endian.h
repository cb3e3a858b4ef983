#pragma once

#include <endian.h>

#include <cstring>
#include <type_traits>

namespace syncline::postgres {

template <class Number>
Number in_network_order(Number number) {
  const auto bits = static_cast<std::make_unsigned_t<Number>>(number);
  if constexpr (sizeof(Number) == 2) return static_cast<Number>(htobe16(bits));
  if constexpr (sizeof(Number) == 4) return static_cast<Number>(htobe32(bits));
  if constexpr (sizeof(Number) == 8) return static_cast<Number>(htobe64(bits));
  return number;
}

template <class Number>
Number load(const char* at) {
  Number number;
  std::memcpy(&number, at, sizeof number);
  return in_network_order(number);
}

// Returns the end of what it wrote.
template <class Number>
char* store(char* at, Number number) {
  number = in_network_order(number);
  std::memcpy(at, &number, sizeof number);
  return at + sizeof number;
}

}  // namespace syncline::postgres
