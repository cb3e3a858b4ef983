#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "publish/publisher.h"

// A remote site runs on a machine that the publisher cannot vouch for.

namespace syncline {

// Throws unless the bytes are whole items.
void check_items(std::string_view bytes);
// Throws unless its rows have the table's width, its key, and values in the forms of their columns.
void check_item(const Shared& table, const Item& item);

// Of these keys, those whose rows meet the table's filter, as the open transaction sees them.
std::set<std::string, std::less<>> within_filter(Target& target, const Shared& table, std::span<const Item> items);

}  // namespace syncline
