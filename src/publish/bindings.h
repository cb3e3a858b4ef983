#pragma once

#include "publish/publisher.h"

// Settings name tables and columns, which can be renamed. None may lapse unnoticed.

namespace syncline {

// Throws unless each policy has a table or column that it suits.
void check_policies(const std::map<std::string, std::string>& policies, const std::vector<Table>& tables,
                    const std::string& schema);

// The patterns of a subscriber's filters, directions and exclusions that match a table. Throws if one has stopped
// matching just as the subscriber would get a new table.
std::set<std::string> matching_patterns(const Desk& desk, const Subscriber& subscriber);

}  // namespace syncline
