#pragma once

#include <bitset>
#include <chrono>
#include <string>
#include <string_view>

namespace syncline {

// The five fields of crontab(5), in a time zone. A time that a clock change skips comes at the change, and one that it
// repeats comes once, unless the expression takes every hour.
class Cron {
 public:
  // Throws ErrorKind::Usage, also for a date that never comes.
  Cron(std::string_view expression, std::string zone);

  [[nodiscard]] std::chrono::sys_seconds next_after(std::chrono::sys_seconds time) const;
  [[nodiscard]] std::string display() const { return expression_ + " " + zone_; }

  bool operator==(const Cron&) const = default;

 private:
  using Set = std::bitset<60>;

  [[nodiscard]] bool takes(std::chrono::sys_days day) const;

  std::string expression_;
  std::string zone_;
  Set minutes_, hours_, days_, months_, weekdays_;
  bool takes_either_day_ = false;
};

}  // namespace syncline
