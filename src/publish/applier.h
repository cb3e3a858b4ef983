#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "apply/change_writer.h"
#include "publish/items.h"

namespace syncline {

// A table of a database that an application is writing to, by the columns that travel.
struct LiveTable {
  const Table* table = nullptr;
  std::vector<Column> columns;
  std::vector<size_t> key;
  bool checks_parents = true;

  [[nodiscard]] std::vector<Column> key_columns() const;
};

// The rows that some keys have now, locked until the transaction ends.
class LockedRows {
 public:
  LockedRows(Target& target, const LiveTable& table, Rows keys);
  // Only a row whose key is spelled the same.
  [[nodiscard]] Packed find(std::string_view packed_key) const;

 private:
  Arena arena_;
  std::unordered_map<std::string_view, std::string_view> rows_;
};

// Writes items into live tables in the open transaction, in an order that their foreign keys allow. It sets off no
// cascade and leaves no orphan: such a write fails, as does one that a constraint refuses in any order.
class Applier {
 public:
  struct Step {
    std::optional<Change> change;
    std::vector<Value> row;  // whole, also for Delete
    std::string failure;
    bool is_postponed = false;  // it will be decided again
  };

  class Client {
   public:
    virtual ~Client() = default;
    // Only an item without `after` may delete. The arena lasts until `record` has returned.
    virtual void decide(size_t table, std::span<const Item> items, std::span<Step> steps, Arena& arena) = 0;
    virtual void record(size_t table, std::span<const Item> items, std::span<const Step> steps) = 0;
  };

  // `catalogue` has all tables of the database.
  Applier(Target& target, const std::vector<Table>& catalogue, std::vector<const LiveTable*> tables,
          size_t memory_bytes);

  // Where the engine does not insist, this table's rows may lose their parents.
  void overlook(const TableName& child);
  // One for a key.
  void add(size_t table, const Item& item) { items_.add(2 * table + (item.after ? 0 : 1), item); }
  [[nodiscard]] bool empty() const { return items_.total() == 0; }
  Counts run(Client& client);

 private:
  void apply(size_t index, std::span<const Item> items, Client& client, ItemSpool* later);
  void write(const LiveTable& table, std::span<Step> steps);
  void check_children(const LiveTable& table, const Reference& reference, std::span<Step> steps);
  void check_referred_values(const LiveTable& table, const Reference& reference, std::span<Step> steps);
  void check_parents(const LiveTable& table, const Reference& reference, std::span<Step> steps);
  [[nodiscard]] const Table* find(const TableName& name) const;

  Target& target_;
  const std::vector<Table>& catalogue_;
  std::vector<const LiveTable*> tables_;
  size_t memory_bytes_;
  std::vector<Reference> references_;
  ItemSpool items_;
  Counts counts_;
};

}  // namespace syncline
