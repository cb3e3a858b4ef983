#pragma once

#include <cstdlib>
#include <iostream>
#include <string_view>

// Each takes any bytes. It may throw an Error, which is how a parser refuses, and nothing else.
namespace syncline::fuzz {

void feed_address(std::string_view bytes);
void feed_setting(std::string_view bytes);
void feed_value(std::string_view bytes);
void feed_csv(std::string_view bytes);
void feed_jsonl(std::string_view bytes);
void feed_kafka(std::string_view bytes);
void feed_adapter(std::string_view bytes);
void feed_site(std::string_view bytes);
void feed_checkpoint(std::string_view bytes);

inline void require(bool holds, std::string_view what) {
  if (holds) return;
  std::cerr << "It does not hold that " << what << '\n';
  std::abort();
}

// Takes the first byte, as a number below `count`.
inline size_t take_choice(std::string_view& bytes, size_t count) {
  if (bytes.empty()) return 0;
  const auto byte = static_cast<unsigned char>(bytes[0]);
  bytes.remove_prefix(1);
  return byte % count;
}

}  // namespace syncline::fuzz
