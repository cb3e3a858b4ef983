#pragma once

#include "sync/table_plan.h"

// Each throws if the plan's table should not be written.
namespace syncline {

// A table that was there must be able to take the source's rows.
void check_existing(const TablePlan& plan);
void check_masks(const TablePlan& plan);
void hold_if_frozen(const TablePlan& plan);

}  // namespace syncline
