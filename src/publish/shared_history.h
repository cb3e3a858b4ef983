#pragma once

#include <string>

#include "publish/subscriber.h"

namespace syncline {

// Each side records a mark before the other can learn of it, and forgets one only after the other has confirmed the
// next. So a crash or a lost message leaves the marks in agreement, and only a restore or a copy does not.
struct Disagreement {
  bool publisher_went_back = false;
  bool subscriber_went_back = false;
  bool is_another = false;  // a copy of another subscriber's database

  explicit operator bool() const { return publisher_went_back || subscriber_went_back || is_another; }
  [[nodiscard]] std::string reason(const SiteStatus& status) const;
};

Disagreement compare_histories(const Subscriber& subscriber, const SiteStatus& status);

// For a publisher that went back: its gap, with what it has lost since that was noted.
Gap widened_gap(const Progress& progress, const SiteStatus& status);

}  // namespace syncline
