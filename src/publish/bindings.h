#pragma once

#include "publish/publisher.h"

// Settings name tables and columns, which can be renamed. None may lapse unnoticed.

namespace syncline {

// Throws unless each policy has a table or column that it suits.
void check_policies(const std::map<std::string, std::string>& policies, const std::vector<Table>& tables,
                    const Names& names);

// The patterns of a subscriber's filters, directions and exclusions that match a table. Throws if one has stopped
// matching just as the subscriber would get a new table.
std::set<std::string> matching_patterns(const Desk& desk, const Subscriber& subscriber);

// Moves what the publisher remembers of a subscriber's table to its present name.
void follow_rename(PublisherStore& store, Subscriber& subscriber, const Shared& table);

}  // namespace syncline
