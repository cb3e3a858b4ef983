#pragma once

#include <string>
#include <vector>

#include <optional>
#include "data/batch.h"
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
  // The same, for the rows with one of a few hundred keys. Gives nothing if the engine's SQL cannot spell them.
  [[nodiscard]] virtual std::optional<std::string> key_filter(const std::vector<Column>& columns, Rows keys) const = 0;
};

}  // namespace syncline
