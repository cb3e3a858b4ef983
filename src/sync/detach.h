#pragma once

#include <string>
#include <vector>

#include "config/job.h"
#include "sync/context.h"

namespace syncline {

struct Detached {
  struct Entry {
    TableName name;
    bool has_marks = false;
    std::uint64_t rejects = 0;  // that went with the bookkeeping
  };

  std::vector<Entry> tables;
  std::vector<std::string> source_statements;
  std::vector<std::string> notes;
};

// Removes from the source what only these tables of this target need, and then the bookkeeping of the job's tables,
// and the bookkeeping tables with the last of them. The rows stay. Either side may be gone, if its address is the one
// that the other has recorded.
Detached detach(const Job& job, const Environment& environment);

}  // namespace syncline
