#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "base/json.h"

namespace syncline::server {

// A job's lag and throughput in the latest 300 steps of time. It is not stored.
class Series {
 public:
  explicit Series(std::int64_t step_seconds) : step_seconds_(step_seconds) {}

  // `rows` is a total that never falls. A step keeps its highest lag.
  void add(std::int64_t unix_seconds, std::optional<double> lag_seconds, std::uint64_t rows);
  [[nodiscard]] Json json() const;

 private:
  struct Step {
    std::int64_t time = 0;
    float lag_seconds = -1;
    float rows = 0;
  };

  std::int64_t step_seconds_;
  std::deque<Step> steps_;
  std::uint64_t rows_ = 0;
  std::int64_t latest_ = 0;
};

}  // namespace syncline::server
