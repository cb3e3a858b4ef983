#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "connector/read.h"

namespace syncline {

// What `verify` found in one table.
struct Findings {
  struct Cell {
    std::string column;
    std::string source;  // each a JSON value
    std::string target;
  };
  struct Example {
    std::string kind;  // missing, extra, different or unfit
    std::string key;   // a JSON object; the whole row if there is no key
    std::vector<Cell> cells;
    std::string cause;
  };

  std::uint64_t rows = 0;  // of the source
  std::uint64_t missing = 0;
  std::uint64_t extra = 0;
  std::uint64_t different = 0;
  std::uint64_t unfit = 0;     // source rows that the target cannot hold
  std::uint64_t changing = 0;  // differed at first, and then changed on one side
  std::vector<Example> examples;

  // Between the first look and the second.
  bool needs_recheck = false;
  std::vector<Span> spans;
  std::vector<std::uint64_t> suspects;  // sorted hashes of the differences

  [[nodiscard]] std::uint64_t total() const { return missing + extra + different + unfit; }
};

}  // namespace syncline
