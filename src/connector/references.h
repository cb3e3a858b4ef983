#pragma once

#include <string>
#include <vector>

#include "data/table.h"

namespace syncline {

struct Reference {
  TableName child;
  ForeignKey key;
};

// Lets one transaction of a Target write related tables in any order.
class References {
 public:
  virtual ~References() = default;

  // If not, the connection acts as if every key were always suspended.
  [[nodiscard]] virtual bool enforced() const = 0;

  // Until `resume` or the end of the transaction, these keys refuse nothing and cascade nothing. The caller must leave
  // no orphan behind.
  virtual void suspend(const std::vector<Reference>& references) = 0;
  virtual void resume() = 0;

  // A ReadRequest::filter for the child's rows that refer to no row.
  [[nodiscard]] virtual std::string orphan_filter(const Reference& reference) const = 0;
};

}  // namespace syncline
