#include "drivers/mysql/installer.h"

#include <fmt/format.h>
#include <mysqld_error.h>

#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "drivers/mysql/keys.h"
#include "drivers/mysql/types.h"
#include "drivers/sql/clauses.h"
#include "drivers/sql/feed.h"

namespace syncline::mysql {
namespace {

bool is_cascading(const std::string& action) { return action == "CASCADE" || action == "SET NULL"; }

// A write to another table that foreign keys carry on to the watched one.
struct Cause {
  std::string table;
  bool deletes = true;               // otherwise it is an update
  std::vector<std::string> columns;  // that it updates
  bool only_removes = true;          // rows of the watched table

  auto operator<=>(const Cause&) const = default;
};

std::set<Cause> causes_of(const std::string& watched, const std::map<std::string, Table>& tables) {
  std::set<Cause> found;
  std::vector<Cause> effects = {{watched}, {watched, false, {}, false}};
  while (!effects.empty()) {
    const Cause effect = std::move(effects.back());
    effects.pop_back();
    const auto follow = [&](const Cause& cause) {
      if (tables.contains(cause.table) && found.insert(cause).second) effects.push_back(cause);
    };
    for (const ForeignKey& key : tables.at(effect.table).foreign_keys) {
      if (effect.deletes) {
        if (key.on_delete == "CASCADE") follow({key.parent.name, true, {}, effect.only_removes});
      } else if (effect.columns.empty() ||
                 std::ranges::find_first_of(key.columns, effect.columns) != key.columns.end()) {
        if (key.on_delete == "SET NULL") follow({key.parent.name, true, {}, false});
        if (is_cascading(key.on_update)) follow({key.parent.name, false, key.parent_columns, false});
      }
    }
  }
  return found;
}

}  // namespace

void MysqlInstaller::use(const std::vector<Table>& tables) {
  forget();
  tables_.clear();
  storage_.reset();
  for (const Table& table : tables)
    tables_[table.name.name] = {.indexes = table.indexes, .foreign_keys = table.foreign_keys};
}

// AUTO_INCREMENT would make each UPDATE and DELETE of the application lock the queue until it ends.
std::vector<std::string> MysqlInstaller::history_statements() {
  if (history_tables().size() == 4 && !connection_.query("SELECT 1 FROM _syncline_capture").empty()) return {};
  constexpr auto kEntry =
      "id bigint unsigned NOT NULL, tag bigint NOT NULL, changed_at datetime(6) NOT NULL, operation char(1) NOT NULL, "
      "row_key mediumblob, old_key mediumblob, origin integer";
  constexpr auto kOptions = " ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin";
  std::vector<std::string> statements = {
      fmt::format("CREATE TABLE IF NOT EXISTS _syncline_queue ({}, PRIMARY KEY (id)){}", kEntry, kOptions),
      fmt::format("CREATE TABLE IF NOT EXISTS _syncline_changes (serial bigint NOT NULL, {}, PRIMARY KEY (tag, serial, "
                  "id)){}",
                  kEntry, kOptions)};
  std::ranges::move(sql::registry_statements(connection_, kOptions), std::back_inserter(statements));
  return statements;
}

std::vector<std::string> MysqlInstaller::history_tables() {
  std::vector<std::string> names = {"capture", "readers", "changes", "queue"};
  std::erase_if(names, [this](const std::string& name) { return !tables_.contains("_syncline_" + name); });
  return names;
}

// Without TRIGGER, the catalogue does not show whether the triggers are still there.
std::vector<std::string> MysqlInstaller::grants(const Watch& watch) {
  const Connection::Facts& facts = connection_.facts();
  const std::string database = connection_.quote(facts.database);
  std::vector<std::string> statements = {fmt::format("GRANT TRIGGER ON {}.* TO {}", database, facts.account)};
  for (const char* name : {"queue", "changes", "readers", "capture"}) {
    if (watch.stamps) break;
    statements.push_back(
        fmt::format("GRANT SELECT, INSERT, UPDATE, DELETE ON {}._syncline_{} TO {}", database, name, facts.account));
  }
  return statements;
}

sql::SqlInstaller::Trigger MysqlInstaller::trigger(const std::string& table, std::string_view event,
                                                   const std::string& body) const {
  return {{"", table},
          {fmt::format("CREATE TRIGGER {} {} ON {} FOR EACH ROW {}", kName, event, connection_.quote(table), body)}};
}

std::string MysqlInstaller::record(const Watch& watch, const std::string& operation, const std::string& key,
                                   const std::string& old_key) {
  return fmt::format(
      "INSERT INTO _syncline_queue VALUES (UUID_SHORT(), {}, UTC_TIMESTAMP(6), {}, {}, {}, @syncline_origin)",
      watch.tag(), operation, key, old_key);
}

// Cascades fire no triggers. So each write that could start one leaves an entry that asks for a count or a comparison.
void MysqlInstaller::add_cascades(const Watch& watch, std::vector<Trigger>& triggers) const {
  for (const Cause& cause : causes_of(watch.table->name.name, tables_)) {
    std::string operation = cause.only_removes ? "'R'" : "'C'";
    const bool in_key = std::ranges::any_of(tables_.at(cause.table).indexes, [&](const Index& index) {
      return index.unique && index.columns == cause.columns;
    });
    if (in_key) {
      operation = fmt::format("IF({}, 'N', 'C')", sql::joined(cause.columns, " AND ", [this](const std::string& name) {
                                return fmt::format("CAST(NEW.{0} AS BINARY) <=> CAST(OLD.{0} AS BINARY)",
                                                   connection_.quote(name));
                              }));
    }
    triggers.push_back(trigger(cause.table, cause.deletes ? "AFTER DELETE" : "AFTER UPDATE",
                               record(watch, operation, "NULL", "NULL")));
  }
}

void MysqlInstaller::examine_storage(const Table& table, Installation& installation) {
  if (table.refers_elsewhere) installation.blind_spot = "a foreign key into another database may cascade unseen";
  // A partition that is truncated gets another number, and so do both sides of an exchange.
  try {
    if (!storage_) {
      storage_.emplace();
      storage_ = connection_.query(
          fmt::format("SELECT LOWER(NAME), TABLE_ID FROM information_schema.{} ORDER BY 1",
                      connection_.facts().engine == kMariadb ? "INNODB_SYS_TABLES" : "INNODB_TABLES"));
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Failed) throw;
  }
  const std::string name = lowercase(connection_.facts().database + "/" + table.name.name);
  std::string partitions;  // of all tables, for a name that InnoDB spells otherwise
  for (const sql::TextRow& row : storage_.value_or(sql::TextRows())) {
    if (row[0] == name || row[0].starts_with(name + "#p#")) installation.version += " " + row[1];
    if (row[0].find("#p#") != std::string::npos) partitions += " " + row[1];
  }
  if (installation.version.empty()) installation.version = partitions;
  if (installation.version.empty() && table.partitioned) {
    installation.blind_spot = fmt::format(
        "a truncated or exchanged partition shows only after GRANT PROCESS ON *.* TO {}", connection_.facts().account);
  }
}

bool MysqlInstaller::has_other_triggers() {
  return !connection_
              .query(
                  "SELECT 1 FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = DATABASE() AND LEFT(TRIGGER_NAME, "
                  "10) <> "
                  "'_syncline_' LIMIT 1")
              .empty();
}

std::vector<sql::SqlInstaller::Trigger> MysqlInstaller::triggers_for(const Watch& watch, Installation& installation) {
  const std::string& table = watch.table->name.name;
  if (!watch.table->writable) {
    installation.obstacle = "it is a view, or a table without transactions";
  } else if (!watch.stamps && !std::ranges::all_of(watch.key, can_record)) {
    installation.obstacle = "the history cannot hold a key of its type";
  } else if (!watch.stamps && connection_.facts().logs_statements) {
    installation.obstacle = "the history cannot be kept under binlog_format = STATEMENT";
  }
  if (!installation.obstacle.empty()) return {};
  if (watch.stamps) {
    installation.cautions.emplace_back(
        "the column is invisible, so SELECT * and an INSERT without a column list work as before; an UPDATE that "
        "changes nothing now counts as a change");
    return {trigger(table, "BEFORE INSERT", fmt::format("SET NEW.{} = UTC_TIMESTAMP(6)", kStamp)),
            trigger(table, "BEFORE UPDATE",
                    fmt::format("SET NEW.{0} = IF(OLD.{0} >= UTC_TIMESTAMP(6), OLD.{0} + INTERVAL 1 MICROSECOND, "
                                "UTC_TIMESTAMP(6))",
                                kStamp))};
  }
  installation.cautions.emplace_back(
      "after a key column that the triggers name is renamed or dropped, writes to its table fail until the next sync; "
      "the triggers need the account that made them to stay; and on MySQL 8, LOCK TABLES on one captured table holds "
      "up writes to the others");
  examine_storage(*watch.table, installation);
  const std::string now = key_record(connection_, watch.key, "NEW");
  const std::string old = key_record(connection_, watch.key, "OLD");
  std::vector<Trigger> triggers = {
      trigger(table, "AFTER INSERT", record(watch, "'I'", now, "NULL")),
      trigger(table, "AFTER UPDATE", record(watch, "'U'", now, fmt::format("NULLIF({}, {})", old, now))),
      trigger(table, "AFTER DELETE", record(watch, "'D'", old, "NULL"))};
  add_cascades(watch, triggers);
  return triggers;
}

std::vector<sql::SqlInstaller::Present> MysqlInstaller::list_triggers() {
  std::vector<Present> triggers;
  for (const sql::TextRow& row :
       connection_.query("SELECT TRIGGER_NAME, EVENT_OBJECT_TABLE, CREATED FROM information_schema.TRIGGERS WHERE "
                         "TRIGGER_SCHEMA = DATABASE() AND LEFT(TRIGGER_NAME, 10) = '_syncline_' ORDER BY 1")) {
    triggers.push_back({.name = row[0], .table = {"", row[1]}, .version = row[2]});
  }
  return triggers;
}

std::string MysqlInstaller::drop_trigger(const std::string& name) const {
  return "DROP TRIGGER IF EXISTS " + connection_.quote(name);
}

std::string MysqlInstaller::add_stamp(const Table& table) const {
  return fmt::format("ALTER TABLE {} ADD COLUMN {} datetime(6) NULL INVISIBLE, ALGORITHM = INSTANT",
                     connection_.quote_table(table.name), kStamp);
}

// A second is the shortest wait for a lock, short of none. MariaDB can also limit the whole statement, which suits all
// but the one that may have to rewrite a table.
void MysqlInstaller::run(const std::vector<std::string>& statements) {
  const auto limit = [this](const char* lock_seconds, double statement_seconds) {
    connection_.execute(fmt::format(
        "SET lock_wait_timeout = {}{}", lock_seconds,
        connection_.facts().engine == kMariadb ? fmt::format(", max_statement_time = {}", statement_seconds) : ""));
  };
  for (const std::string& statement : statements) {
    limit("1", statement.find("DROP COLUMN") == std::string::npos ? 0.25 : 0);
    try {
      connection_.execute(statement);
    } catch (const Error& error) {
      const int code = parse_number<int>(error.code()).value_or(0);
      if (code == ER_DUP_FIELDNAME || code == ER_CANT_DROP_FIELD_OR_KEY || code == ER_TRG_ALREADY_EXISTS) continue;
      if (error.kind() == ErrorKind::Failed || error.kind() == ErrorKind::Contended) limit("DEFAULT", 0);
      if (code == ER_STATEMENT_TIMEOUT) throw Error(ErrorKind::Contended, error.what());
      throw;
    }
  }
  limit("DEFAULT", 0);
}

}  // namespace syncline::mysql
