#pragma once

#include <map>
#include <optional>
#include <set>

#include "connector/change_log.h"
#include "drivers/postgres/catalog.h"
#include "drivers/postgres/stream.h"

namespace syncline::postgres {

// A publication and a slot of one name serve the tables that one job gives one target. The publication is also the
// record of which tables those are, and its comment is the target's address.
class Publications {
 public:
  explicit Publications(Connection& connection) : connection_(connection) {}

  // How a table can be published.
  struct Fitness {
    std::string obstacle;                              // then an UPDATE or DELETE would fail, or go unseen
    std::vector<std::vector<std::string>> identities;  // the columns of each part that has less than all
    std::vector<std::uint32_t> parts;                  // itself, or its partitions
    bool defers = false;                               // a key may repeat inside a transaction
    std::string version;
  };

  // Before a snapshot: what is before a slot's confirmed position then is in that snapshot.
  void read_slots();
  // After each.
  void use(const std::map<TableName, Relation>& relations);

  std::vector<ChangeLog::Lack> lacks();
  const Fitness& fitness(const TableName& table);
  [[nodiscard]] std::string membership(const TableName& table) const;
  // `has_slot` if one is on its way.
  ChangeLog::Plan plan(const ChangeLog::Subscription& subscription, bool has_slot);
  // All of the plan but the slot.
  void carry_out();
  void drop_slot(const std::string& name);
  std::vector<ChangeLog::Hold> holds();

  // Of the plan.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool needs_slot() const { return needs_slot_; }
  [[nodiscard]] std::optional<Lsn> confirmed() const;

 private:
  struct Publication {
    std::string target;
    std::map<TableName, std::string> tables;  // with the versions of their entries
  };
  struct Step {
    std::vector<std::string> statements;
    std::string dropped_slot;
  };

  void read_fitness();
  void read_publications(const ChangeLog::Subscription& subscription);
  void plan_removals(const ChangeLog::Subscription& subscription);
  void plan_additions(const ChangeLog::Subscription& subscription, bool has_slot);
  [[nodiscard]] std::string listed(const std::vector<TableName>& tables, bool with_partitions) const;

  Connection& connection_;
  const std::map<TableName, Relation>* relations_ = nullptr;
  std::optional<std::map<std::string, Lsn>> coming_slots_;
  std::optional<std::map<std::string, Lsn>> slots_;
  std::map<std::string, Fitness> fitness_;  // by OID
  std::string prefix_;
  std::map<std::string, Publication> publications_;  // the target's
  std::string name_;
  bool needs_slot_ = false;
  std::vector<Step> steps_;
};

}  // namespace syncline::postgres
