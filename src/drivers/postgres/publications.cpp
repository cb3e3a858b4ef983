#include "drivers/postgres/publications.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "base/crash_point.h"
#include "base/strings.h"
#include "data/row_codec.h"
#include "drivers/postgres/errors.h"
#include "drivers/sql/clauses.h"

namespace syncline::postgres {
namespace {

constexpr auto kOurSlots =
    "pg_replication_slots WHERE database = current_database() AND slot_name ~ '^syncline_[0-9a-f]{12}_[0-9a-f]{12}$'";

std::string short_hash(std::string_view text) { return fmt::format("{:012x}", hash_64(text) >> 16U); }

std::map<std::string, Lsn> slots_in(Connection& connection) {
  std::map<std::string, Lsn> slots;
  for (const sql::TextRow& row :
       connection.query(std::string("SELECT slot_name, confirmed_flush_lsn FROM ") + kOurSlots))
    slots[row[0]] = parse_lsn(row[1]);
  return slots;
}

constexpr const char* kFrom = " from ";

// On another machine, one address may be that of another database.
std::string signature(const Identity& target) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), HOST_NAME_MAX);
  return target.address + kFrom + host.data();
}

}  // namespace

void Publications::read_slots() { coming_slots_ = slots_in(connection_); }

void Publications::use(const std::map<TableName, Relation>& relations) {
  relations_ = &relations;
  slots_ = std::exchange(coming_slots_, std::nullopt);
  fitness_.clear();
}

std::optional<Lsn> Publications::confirmed() const {
  return slots_ && slots_->contains(name_) ? std::optional(slots_->at(name_)) : std::nullopt;
}

std::vector<ChangeLog::Lack> Publications::lacks() {
  const sql::TextRow row = connection_.query(
      "SELECT current_setting('wal_level'), pg_is_in_recovery(), current_setting('max_wal_senders'),"
      " current_setting('max_replication_slots'), current_setting('synchronous_standby_names') LIKE '%*%',"
      " (SELECT rolsuper OR rolreplication FROM pg_roles WHERE rolname = current_user) OR EXISTS (SELECT FROM pg_roles"
      " WHERE rolname = 'rds_replication' AND pg_has_role(oid, 'MEMBER')),"
      " EXISTS (SELECT FROM pg_roles WHERE rolname = 'rds_replication')")[0];
  const std::string user = connection_.quote(connection_.facts().user);
  std::vector<ChangeLog::Lack> lacks;
  const auto restarts = [](const char* setting) {
    return fmt::format("ALTER SYSTEM SET {}; then restart the server.", setting);
  };
  if (row[1] == "t") lacks.push_back({"it is a standby", "name its primary instead."});
  if (connection_.facts().pooled)
    lacks.push_back({"it is reached through a pooler", "name the server itself instead."});
  if (row[0] != "logical") lacks.push_back({"wal_level is " + row[0], restarts("wal_level = logical")});
  if (std::stoi(row[2]) < 1) lacks.push_back({"max_wal_senders is 0", restarts("max_wal_senders = 10")});
  if (std::stoi(row[3]) < 2)
    lacks.push_back({"max_replication_slots is " + row[3], restarts("max_replication_slots = 10")});
  if (row[4] == "t") {
    lacks.push_back({"synchronous_standby_names has *, so commits could wait for Syncline",
                     "ALTER SYSTEM SET synchronous_standby_names = 'the standbys by name'; SELECT pg_reload_conf();"});
  }
  if (row[5] != "t") {
    lacks.push_back({"the user may not replicate", row[6] == "t" ? fmt::format("GRANT rds_replication TO {};", user)
                                                                 : fmt::format("ALTER ROLE {} REPLICATION;", user)});
  }
  return lacks;
}

// A row for each table that holds rows, with each table that it is or is a part of.
void Publications::read_fitness() {
  fitness_[""];
  for (const sql::TextRow& row : connection_.query(
           "WITH RECURSIVE part(whole, oid, links) AS (SELECT oid, oid, '' FROM pg_class"
           " WHERE relkind IN ('r', 'f') AND oid >= 16384"
           " UNION ALL SELECT inhparent, p.oid, concat(links, ':', pg_inherits.xmin)"
           " FROM part p JOIN pg_class w ON w.oid = p.whole AND w.relispartition"
           " JOIN pg_inherits ON inhrelid = w.oid)"
           " SELECT p.whole, c.oid, c.relkind = 'r' AND c.relpersistence = 'p', c.relreplident, i.indexrelid,"
           " (SELECT string_agg(encode(convert_to(attname::text, 'UTF8'), 'hex'), ',') FROM pg_attribute"
           "  WHERE attrelid = c.oid AND attnum = ANY (i.indkey[0:i.indnkeyatts - 1])),"
           " EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisunique AND NOT indimmediate),"
           " EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated <> '' AND NOT attisdropped AND"
           "  (attnum = ANY (i.indkey) OR (c.relreplident = 'f' AND current_setting('server_version_num')::int >= "
           "180000))), links"
           " FROM part p JOIN pg_class c ON c.oid = p.oid LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indisvalid "
           "AND"
           " i.indimmediate AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END"
           " ORDER BY 1, 2")) {
    Fitness& fitness = fitness_[row[0]];
    fitness.parts.push_back(std::stoul(row[1]));
    fitness.defers = fitness.defers || row[6] == "t";
    // A partition is not published while it is detached.
    fitness.version += row[3] + row[5] + row[8] + " ";
    if (row[2] != "t") {
      fitness.obstacle = "it or a partition is unlogged or foreign";
    } else if (row[3] != "f" && row[4].empty()) {
      fitness.obstacle = "it has no replica identity; give it a primary key, or REPLICA IDENTITY FULL";
    } else if (row[7] == "t") {
      fitness.obstacle = "its replica identity has a generated column";
    } else if (row[3] != "f") {
      std::vector<std::string>& names = fitness.identities.emplace_back();
      for (const std::string_view name : split(row[5], ',')) names.push_back(from_hex(name).value_or(""));
    }
  }
  // A new partition is published at once, and inherits no other identity.
  for (const sql::TextRow& row :
       connection_.query("SELECT oid FROM pg_class c WHERE relkind = 'p' AND NOT EXISTS (SELECT FROM pg_index"
                         " WHERE indrelid = c.oid AND indisprimary AND indimmediate)"))
    fitness_[row[0]].obstacle = "a new partition of it would have no replica identity; give it a primary key";
}

const Publications::Fitness& Publications::fitness(const TableName& table) {
  if (fitness_.empty()) read_fitness();
  const Relation& relation = relations_->at(table);
  Fitness& fitness = fitness_[relation.oid];
  if (relation.kind != 'r' && relation.kind != 'p') fitness.obstacle = "the log has only tables";
  if (relation.kind == 'p' && connection_.facts().version < 130000)
    fitness.obstacle = "a partitioned table can be published from PostgreSQL 13 on";
  return fitness;
}

std::string Publications::membership(const TableName& table) const {
  const auto found = publications_.find(name_);
  return found == publications_.end() || !found->second.tables.contains(table) ? "" : found->second.tables.at(table);
}

void Publications::read_publications(const ChangeLog::Subscription& subscription) {
  prefix_ = "syncline_" + short_hash(subscription.target.database) + "_";
  publications_.clear();
  for (const sql::TextRow& row : connection_.query("SELECT pubname, obj_description(p.oid, 'pg_publication'), nspname, "
                                                   "relname, concat(p.xmin, ' ', r.oid, ' ', r.xmin)"
                                                   " FROM pg_publication p LEFT JOIN pg_publication_rel r ON prpubid = "
                                                   "p.oid LEFT JOIN pg_class c ON c.oid = prrelid"
                                                   " LEFT JOIN pg_namespace n ON n.oid = relnamespace WHERE pubname ~ "
                                                   "'^syncline_[0-9a-f]{12}_[0-9a-f]{12}$'")) {
    const bool is_at_address = row[1].starts_with(subscription.target.address + kFrom);
    if (!row[0].starts_with(prefix_) && !(subscription.by_address && is_at_address)) {
      // Its target was deleted and made anew. With no tables, it is dropped.
      if (row[1] == signature(subscription.target)) publications_[row[0]];
      continue;
    }
    Publication& publication = publications_[row[0]];
    if (!row[3].empty())
      publication.tables[{row[2] == connection_.facts().default_schema ? "" : row[2], row[3]}] = row[4];
  }
}

std::string Publications::listed(const std::vector<TableName>& tables, bool with_partitions) const {
  return sql::joined(tables, ", ", [&](const TableName& table) {
    return (with_partitions && relations_->at(table).kind == 'p' ? "" : "ONLY ") + connection_.quote_table(table);
  });
}

// A table that has lost its identity goes whoever wants it, since the application cannot write to it.
void Publications::plan_removals(const ChangeLog::Subscription& subscription) {
  const std::set<TableName> wanted(subscription.wanted.begin(), subscription.wanted.end());
  for (const auto& [name, publication] : publications_) {
    std::vector<TableName> leaving;
    for (const auto& [table, version] : publication.tables) {
      if (wanted.contains(table) ? name != name_ : subscription.leaves(table) || !fitness(table).obstacle.empty())
        leaving.push_back(table);
    }
    if (leaving.size() == publication.tables.size() && name != name_) {
      steps_.push_back({{"DROP PUBLICATION IF EXISTS " + name}, name});
    } else if (!leaving.empty()) {
      steps_.push_back({{fmt::format("ALTER PUBLICATION {} DROP TABLE {}", name, listed(leaving, false))}});
    }
  }
}

// A transaction that wrote to a table before it was published, and commits after our snapshot, would be in neither.
// The lock waits for those, and so does a new slot.
void Publications::plan_additions(const ChangeLog::Subscription& subscription, bool has_slot) {
  std::vector<TableName> joining;
  std::ranges::copy_if(subscription.wanted, std::back_inserter(joining),
                       [this](const TableName& table) { return membership(table).empty(); });
  if (!publications_.contains(name_)) {
    steps_.push_back({{fmt::format("CREATE PUBLICATION {} FOR TABLE {}", name_, listed(joining, false)),
                       fmt::format("COMMENT ON PUBLICATION {} IS {}", name_,
                                   connection_.text_literal(signature(subscription.target)))}});
    return;
  }
  for (const TableName& table : joining) {
    Step& step =
        steps_.emplace_back(Step{{fmt::format("ALTER PUBLICATION {} ADD TABLE {}", name_, listed({table}, false))}});
    if (has_slot)
      step.statements = {"BEGIN", "LOCK TABLE " + listed({table}, true) + " IN SHARE MODE", step.statements[0],
                         "COMMIT"};
  }
}

ChangeLog::Plan Publications::plan(const ChangeLog::Subscription& subscription, bool has_slot) {
  read_publications(subscription);
  const std::vector<TableName>& wanted = subscription.wanted;
  name_ = wanted.empty() ? "" : prefix_ + short_hash(connection_.facts().identity.database + wanted[0].display());
  std::ptrdiff_t most = 0;
  for (const auto& entry : publications_) {
    const auto count =
        std::ranges::count_if(wanted, [&](const TableName& table) { return entry.second.tables.contains(table); });
    if (count > most) std::tie(most, name_) = std::pair(count, entry.first);
  }
  steps_.clear();
  const std::map<std::string, Lsn> slots = slots_ ? *slots_ : slots_in(connection_);
  // A slot cannot read past a time at which its publication was missing.
  for (const auto& [slot, position] : slots) {
    if (slot.starts_with(prefix_) && !publications_.contains(slot)) steps_.push_back({{}, slot});
  }
  has_slot = has_slot || (slots.contains(name_) && publications_.contains(name_));
  needs_slot_ = !wanted.empty() && !has_slot;
  plan_removals(subscription);
  if (!wanted.empty()) plan_additions(subscription, has_slot);
  ChangeLog::Plan plan{.is_ready = steps_.empty() && !needs_slot_ && (wanted.empty() || slots_),
                       .starts_afresh = needs_slot_};
  for (const Step& step : steps_) {
    if (slots.contains(step.dropped_slot))
      plan.statements.push_back(fmt::format("SELECT pg_drop_replication_slot('{}')", step.dropped_slot));
    std::ranges::copy(step.statements, std::back_inserter(plan.statements));
  }
  if (needs_slot_) {
    plan.notes = {
        fmt::format("In the source, set-up added the publication and the replication slot {}. The slot keeps the log "
                    "until the next run, however long that takes. syncline detach removes both.",
                    name_)};
  }
  return plan;
}

// The server takes a moment to notice that the last reader has gone.
void Publications::drop_slot(const std::string& name) {
  for (const Stopwatch watch;; connection_.execute("SELECT pg_sleep(0.02)")) {
    try {
      connection_.execute(fmt::format(
          "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = '{}'", name));
      return;
    } catch (const Error& error) {
      if (error.code() != kInUse) throw;
      if (watch.seconds() > 5)
        throw Error(ErrorKind::Failed, error.what(), "Stop the run that follows, and run the command again.");
    }
  }
}

void Publications::carry_out() {
  for (; !steps_.empty(); steps_.erase(steps_.begin())) {
    Step& step = steps_.front();
    if (!step.dropped_slot.empty()) drop_slot(step.dropped_slot);
    std::erase_if(step.statements, [](const std::string& each) { return each == "BEGIN" || each == "COMMIT"; });
    try {
      connection_.execute(fmt::format("SET LOCAL lock_timeout = '200ms'; {}", fmt::join(step.statements, ";")));
    } catch (const Error& error) {
      if (error.code() != "42710" && error.code() != "23505") throw;
      throw Error(ErrorKind::Transient, "another run is setting up the same tables");
    }
    crash_point("source-changed");
  }
}

std::vector<ChangeLog::Hold> Publications::holds() {
  std::vector<ChangeLog::Hold> holds;
  for (const sql::TextRow& row :
       connection_.query(std::string("SELECT slot_name, (SELECT obj_description(oid, 'pg_publication') FROM "
                                     "pg_publication WHERE pubname = slot_name),"
                                     " coalesce(greatest(CASE WHEN NOT pg_is_in_recovery() THEN pg_current_wal_lsn() "
                                     "END - restart_lsn, 0), 0) FROM ") +
                         kOurSlots))
    holds.push_back({row[0], row[1], std::stoull(row[2])});
  return holds;
}

}  // namespace syncline::postgres
