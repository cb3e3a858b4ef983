#pragma once

#include <string>
#include <vector>

#include "connector/source.h"
#include "sync/table_plan.h"

namespace syncline {

// Sets the plan's mode and cursor from its settings. A table that cannot have that mode gets `scan` and a note.
void choose_capture(TablePlan& plan, Source& source, const std::string& default_schema);
void fall_back_to_scan(TablePlan& plan, const std::string& reason);

// The columns that look like a last-modified one, the likeliest first.
std::vector<std::string> cursor_candidates(const Table& table);

// Whether a condition surely depends on nothing but the row in hand.
bool depends_only_on_row(const std::string& filter, const Table& table);

// It is never replicated.
void hide_stamps(std::vector<Table>& tables);

}  // namespace syncline
