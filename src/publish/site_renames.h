#pragma once

#include "publish/site_store.h"
#include "sync/planner.h"

namespace syncline {

// Renames the subscriber's tables that the publisher has renamed, with what is remembered of them. Gives notes.
// `planner` is out of date afterwards. After a crash, it goes on where it was.
std::vector<std::string> follow_renames(Target& target, SiteStore& store, const SiteDefinition& definition,
                                        Planner& planner);

}  // namespace syncline
