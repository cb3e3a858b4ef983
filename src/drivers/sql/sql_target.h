#pragma once

#include <cstdint>
#include <functional>

#include "connector/target.h"
#include "drivers/sql/session.h"

namespace syncline::sql {

// Does `work` inside the open transaction, and undoes only that if it fails.
void in_savepoint(Session& session, const std::function<void()>& work);

// The part of Target that is the same SQL on every engine.
class SqlTarget : public Target, public References {
 public:
  References& references() override { return *this; }
  [[nodiscard]] std::string orphan_filter(const Reference& reference) const override;

  [[nodiscard]] std::optional<std::string> key_filter(const std::vector<Column>& columns, Rows keys) const override;
  void atomically(const std::function<void()>& writes) override { in_savepoint(session(), writes); }
  void write(const Destination& destination, Operation operation, Rows rows) override;
  std::uint64_t erase_marked(const Table& table, std::int64_t marked_before) override;
  void erase(const TableName& table, const std::string& filter) override;
  bool holds_rows(const TableName& table, const std::string& filter) override;

 protected:
  [[nodiscard]] virtual Session& session() const = 0;
  // The engine's own way to change rows. Gives the number that it matched.
  virtual std::uint64_t change(const Destination& destination, Operation operation, Rows rows) = 0;
};

}  // namespace syncline::sql
