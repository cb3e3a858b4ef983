#pragma once

#include <string>
#include <vector>

#include "publish/site_store.h"
#include "sync/context.h"

namespace syncline {

// As a subscriber of this engine gets them. Elsewhere, an array stays its literal, which can travel back.
Table as_published(Table table, const std::string& engine);

// Makes a subscriber's tables as `sync --ddl full` would, and brings its state up to them. Foreign keys wait until
// both their tables are loaded. Gives notes for the user.
std::vector<std::string> define_tables(Target& target, SiteStore& store, const SiteDefinition& definition,
                                       const Environment& environment, size_t memory_bytes);

// Makes the table's generated keys leave `number` as the remainder of `step`, and puts them ahead of its rows and of
// `highest`. Gives what a person must do where the engine cannot; otherwise nothing.
std::string interleave_keys(Target& target, const Table& table, int step, int number, std::int64_t highest);

}  // namespace syncline
