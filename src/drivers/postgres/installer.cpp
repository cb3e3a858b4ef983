#include "drivers/postgres/installer.h"

#include <fmt/format.h>

#include "drivers/sql/clauses.h"
#include "drivers/sql/feed.h"

namespace syncline::postgres {
namespace {

// An array is held in memory, and may not pass 1 GB.
constexpr int kMostKeysPerEntry = 20'000;

// concat calls the type's output function. A cast could call one that the table's owner wrote, with our rights.
std::string key_text(const Connection& connection, const Watch& watch, std::string_view row) {
  const std::string cells = sql::joined(watch.key, ", ", [&](const Column& column) {
    return fmt::format("concat({}.{})", row, connection.quote(column.name));
  });
  return watch.key.size() == 1 ? cells : fmt::format("ARRAY[{}]::text", cells);
}

// Each setting costs every write, so a key that is always spelled the same gets none.
std::string settings_for(const Watch& watch) {
  const bool plain = std::ranges::all_of(watch.key, [](const Column& column) {
    return column.type.kind == Kind::Integer || column.type.kind == Kind::Text || column.type.kind == Kind::Uuid;
  });
  return plain ? ""
               : " SET DateStyle = 'ISO, YMD' SET IntervalStyle = iso_8601 SET TimeZone = 'UTC' SET extra_float_digits "
                 "= 3 SET lc_monetary = 'C'";
}

}  // namespace

std::vector<std::string> PostgresInstaller::history_statements() {
  const std::string changes = sql::own_table(connection_, "changes");
  const auto is_emptied = [this] {
    return relations_->at({"", "_syncline_capture"}).readable &&
           connection_.query("SELECT 1 FROM " + sql::own_table(connection_, "capture")).empty();
  };
  if (history_tables().size() == 3 && !is_emptied()) return {};
  std::vector<std::string> statements = {
      fmt::format("CREATE TABLE IF NOT EXISTS {} (tag bigint NOT NULL, txid bigint NOT NULL DEFAULT txid_current(), "
                  "changed_at timestamptz NOT NULL DEFAULT clock_timestamp(), operation \"char\" NOT NULL, row_keys "
                  "text[], origin text DEFAULT current_setting('syncline.origin', true))",
                  changes),
      // Without a replica identity, a later publication of all tables would make the purge fail.
      fmt::format("ALTER TABLE {} ALTER row_keys SET STORAGE EXTERNAL, REPLICA IDENTITY FULL", changes),
      fmt::format("CREATE INDEX IF NOT EXISTS _syncline_changes_order ON {} (tag, txid)", changes)};
  std::ranges::move(sql::registry_statements(connection_, ""), std::back_inserter(statements));
  // A subscription stops at the first row of a table that it lacks. Unlogged tables are not published; a crash empties
  // them, which costs a comparison.
  if (!connection_.query("SELECT 1 FROM pg_publication WHERE puballtables").empty()) {
    for (std::string& statement : statements) {
      if (statement.starts_with("CREATE TABLE")) statement.insert(7, "UNLOGGED ");
    }
  }
  return statements;
}

bool PostgresInstaller::has_other_triggers() {
  return !connection_
              .query(
                  "SELECT 1 FROM pg_trigger WHERE NOT tgisinternal AND tgname !~ '^_syncline_' UNION ALL SELECT 1 FROM "
                  "pg_rewrite WHERE ev_type <> '1' AND ev_class >= 16384 LIMIT 1")
              .empty();
}

// An heir loses it with its parent.
std::string PostgresInstaller::drop_stamp(const Table& table) const {
  return fmt::format("ALTER TABLE {} DROP COLUMN IF EXISTS {}", connection_.quote_table(table.name), kStamp);
}

std::vector<std::string> PostgresInstaller::history_tables() {
  std::vector<std::string> names = {"capture", "readers", "changes"};
  std::erase_if(names, [this](const std::string& name) { return !relations_->contains({"", "_syncline_" + name}); });
  return names;
}

std::vector<std::string> PostgresInstaller::grants(const Watch& watch) {
  if (watch.stamps) return {};
  return {fmt::format("GRANT SELECT, INSERT, UPDATE, DELETE ON {}, {}, {} TO {}",
                      sql::own_table(connection_, "changes"), sql::own_table(connection_, "readers"),
                      sql::own_table(connection_, "capture"), connection_.quote(connection_.facts().user))};
}

// If a key column has been renamed or dropped, the write goes through and the entry asks for a comparison. It also
// goes through if the history is gone, as when its schema was renamed.
std::string PostgresInstaller::record(const Watch& watch, char operation, bool by_row) const {
  const std::string insert =
      fmt::format("INSERT INTO {} (tag, operation, row_keys)", sql::own_table(connection_, "changes"));
  const std::string start = fmt::format("BEGIN IF to_regclass({}) IS NULL THEN RETURN NULL; END IF;",
                                        connection_.text_literal(sql::own_table(connection_, "changes")));
  if (operation == 'T')
    return fmt::format("{} {} VALUES ({}, 'T', NULL); RETURN NULL; END", start, insert, watch.tag());
  std::vector<std::string> sides;
  if (operation != 'D') sides.emplace_back("new");
  if (operation != 'I') sides.emplace_back("old");
  const std::string head = fmt::format("{} SELECT {}, '{}',", insert, watch.tag(), operation);
  std::string work;
  if (by_row) {
    const auto key = [&](const std::string& side) { return key_text(connection_, watch, side); };
    work = fmt::format("{} ARRAY[{}];", head, sql::joined(sides, ", ", key));
  } else {
    const std::string keys = sql::joined(sides, " UNION ALL ", [&](const std::string& side) {
      return fmt::format("SELECT {} AS k FROM _syncline_{} r", key_text(connection_, watch, "r"), side);
    });
    work = fmt::format(
        "{0} a FROM (SELECT ARRAY({1} LIMIT {2}) AS a OFFSET 0) s WHERE cardinality(a) % {2} > 0; IF NOT FOUND THEN "
        "{0} "
        "array_agg(k) FROM (SELECT k, row_number() OVER () / {2} AS n FROM ({1}) s) s GROUP BY n; END IF;",
        head, keys, kMostKeysPerEntry);
  }
  const std::string has_key = sql::joined(watch.key, " AND ", [&](const Column& column) {
    return fmt::format("EXISTS (SELECT FROM pg_attribute WHERE attrelid = TG_RELID AND attname = {})",
                       connection_.text_literal(column.name));
  });
  return fmt::format("{} IF {} THEN {} ELSE {} VALUES ({}, 'C', NULL); END IF; RETURN NULL; END", start, has_key, work,
                     insert, watch.tag());
}

sql::SqlInstaller::Trigger PostgresInstaller::trigger(const Watch& watch, std::string_view event,
                                                      const std::string& body) const {
  const std::string function = connection_.quote_table({"", std::string(kName)}) + "()";
  const std::string table = connection_.quote_table(watch.table->name);
  const std::string rights =
      watch.stamps ? "" : " SECURITY DEFINER SET search_path = pg_catalog, pg_temp" + settings_for(watch);
  // The first is all that the name depends on, and so also names the event.
  std::vector<std::string> statements = {
      fmt::format("CREATE FUNCTION {} RETURNS trigger LANGUAGE plpgsql{} AS {}", function, rights,
                  connection_.text_literal(fmt::format("/* {} */ {}", event.substr(0, event.find(" ON ")), body))),
      fmt::format("CREATE TRIGGER {} {} EXECUTE FUNCTION {}", kName, fmt::format(fmt::runtime(event), table),
                  function)};
  // Whoever adds a partition needs this right for its triggers.
  if (!watch.stamps && !watch.table->partitioned)
    statements.push_back(fmt::format("REVOKE ALL ON FUNCTION {} FROM PUBLIC", function));
  if (relations_->at(watch.table->name).owned)
    statements.push_back(fmt::format("ALTER TABLE {} ENABLE ALWAYS TRIGGER {}", table, kName));
  return {watch.table->name, std::move(statements)};
}

std::vector<sql::SqlInstaller::Trigger> PostgresInstaller::triggers_for(const Watch& watch,
                                                                        Installation& installation) {
  const Relation& relation = relations_->at(watch.table->name);
  if (!watch.table->writable || relation.has_foreign_parts) {
    installation.obstacle = "its rows are not all stored in this database";
    return {};
  }
  if (!relation.owned) {
    installation.cautions.emplace_back(
        "triggers fire under session_replication_role = replica only if the table's owner runs the set-up");
  }
  if (watch.stamps) {
    installation.cautions.emplace_back(
        "SELECT * and COPY gain a last column; an INSERT without a column list still works, unless it takes its values "
        "from SELECT * into a table without that column");
    // The condition ties the trigger to the column, so that nobody can drop only that.
    return {trigger(watch,
                    fmt::format("BEFORE INSERT OR UPDATE ON {{}} FOR EACH ROW WHEN (NEW.{} IS NULL OR true)", kStamp),
                    fmt::format("BEGIN NEW.{} := pg_catalog.clock_timestamp(); RETURN NEW; END", kStamp))};
  }
  if (const auto changes = relations_->find({"", "_syncline_changes"}); changes != relations_->end())
    installation.version = changes->second.layout;
  const bool by_row = relation.needs_row_triggers;
  const auto on = [&](const char* event, const char* tables) {
    const std::string each = by_row ? "FOR EACH ROW" : fmt::format("REFERENCING {} FOR EACH STATEMENT", tables);
    return trigger(watch, fmt::format("AFTER {} ON {{}} {}", event, each), record(watch, event[0], by_row));
  };
  return {on("INSERT", "NEW TABLE _syncline_new"), on("UPDATE", "NEW TABLE _syncline_new OLD TABLE _syncline_old"),
          on("DELETE", "OLD TABLE _syncline_old"),
          trigger(watch, "AFTER TRUNCATE ON {} FOR EACH STATEMENT", record(watch, 'T', false))};
}

// A partition has a copy of its parent's trigger, which can be switched off by itself.
std::vector<sql::SqlInstaller::Present> PostgresInstaller::list_triggers() {
  std::vector<Present> triggers;
  for (const sql::TextRow& row : connection_.query(
           "SELECT DISTINCT ON (p.proname) p.proname, nullif(n.nspname, current_schema()), c.relname,"
           " bool_and(t.tgenabled IN ('O', 'A')) OVER w, concat(p.xmin, ':', sum(t.oid::int8 + t.xmin::text::int8) "
           "OVER w)"
           " FROM pg_proc p LEFT JOIN pg_trigger t ON t.tgfoid = p.oid LEFT JOIN pg_class c ON c.oid = t.tgrelid"
           " LEFT JOIN pg_namespace n ON n.oid = c.relnamespace WHERE p.proname ~ '^_syncline_(stamp|[0-9a-f]{12})_'"
           " AND p.pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
           " WINDOW w AS (PARTITION BY p.oid) ORDER BY p.proname, (SELECT count(*) FROM pg_depend d"
           "  WHERE d.classid = 'pg_trigger'::regclass AND d.objid = t.oid AND d.refclassid = d.classid)")) {
    triggers.push_back({row[0], {row[1], row[2]}, row[3] == "t", row[4]});
  }
  return triggers;
}

std::string PostgresInstaller::drop_trigger(const std::string& name) const {
  return fmt::format("DROP FUNCTION IF EXISTS {}() CASCADE", connection_.quote_table({"", name}));
}

std::string PostgresInstaller::add_stamp(const Table& table) const {
  return fmt::format("ALTER TABLE {} ADD COLUMN IF NOT EXISTS {} timestamptz", connection_.quote_table(table.name),
                     kStamp);
}

void PostgresInstaller::run(const std::vector<std::string>& statements) {
  connection_.execute(fmt::format("SET LOCAL lock_timeout = '200ms'; {}", fmt::join(statements, ";")));
}

}  // namespace syncline::postgres
