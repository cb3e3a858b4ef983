#pragma once

#include <vector>

#include "connector/references.h"
#include "sync/table_plan.h"

namespace syncline {

// Sets each Column::key_type.
void link_key_types(std::vector<Table>& source_tables);

struct KeyPlan {
  std::vector<Reference> drops;      // ours, which go before any table is touched
  std::vector<Reference> remaining;  // all in the target while rows are written
};

// Adds the source's foreign keys to the plans that want them. `records` are of the tables fed before, and
// `vanished` of those among them that the source has lost.
KeyPlan plan_foreign_keys(const std::vector<TablePlan*>& plans, const std::vector<const TableRecord*>& records,
                          const std::vector<const TableRecord*>& vanished, const std::vector<Table>& target_tables,
                          const Schema& schema);

// Tables that foreign keys tie together, parents first as far as cycles allow, with the keys that touch them.
struct Family {
  std::vector<size_t> members;  // positions in `plans`
  std::vector<Reference> references;
};
std::vector<Family> find_families(const std::vector<TablePlan*>& plans, const std::vector<Reference>& references);

}  // namespace syncline
