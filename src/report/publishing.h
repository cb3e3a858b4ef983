#pragma once

#include "base/json.h"
#include "publish/administration.h"

namespace syncline {

double behind_seconds(const Backlog& backlog);
// Null for 0.
Json time_json(std::int64_t time);
Json counts_json(const Counts& counts);
Json outcomes_json(const std::vector<Outcome>& outcomes);
Json subscribers_json(const std::vector<SubscriberReport>& reports, size_t most_log_entries);
// A row or key that was stored as JSON. What a site has written there may be anything, and then stays text.
Json row_json(const std::string& text);
Json conflict_json(const Conflict& conflict);
// None, if the database has never been a publisher.
void each_conflict(Publisher& publisher, bool only_waiting, const std::function<void(const Conflict&)>& visit);

}  // namespace syncline
