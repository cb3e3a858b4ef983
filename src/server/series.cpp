#include "server/series.h"

namespace syncline::server {

void Series::add(std::int64_t unix_seconds, std::optional<double> lag_seconds, std::uint64_t rows) {
  constexpr size_t kMostSteps = 300;
  latest_ = unix_seconds;
  const std::int64_t time = unix_seconds - unix_seconds % step_seconds_;
  if (steps_.empty() || steps_.back().time < time) steps_.push_back({time});
  if (steps_.size() > kMostSteps) steps_.pop_front();
  steps_.back().lag_seconds = std::max(steps_.back().lag_seconds, static_cast<float>(lag_seconds.value_or(-1)));
  if (rows > rows_) steps_.back().rows += static_cast<float>(rows - std::exchange(rows_, rows));
}

Json Series::json() const {
  Json points = Json::array();
  for (const Step& step : steps_) {
    const auto seconds = static_cast<double>(std::clamp<std::int64_t>(latest_ + 1 - step.time, 1, step_seconds_));
    points.push_back({{"time", step.time},
                      {"lag_seconds", step.lag_seconds < 0 ? Json() : Json(step.lag_seconds)},
                      {"rows_per_second", step.rows / seconds}});
  }
  return {{"step_seconds", step_seconds_}, {"points", points}};
}

}  // namespace syncline::server
