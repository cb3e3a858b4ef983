#include "drivers/postgres/catalog.h"

#include <fmt/core.h>

#include "drivers/postgres/user_types.h"
#include "drivers/sql/clauses.h"
#include "drivers/sql/definitions.h"

namespace syncline::postgres {
namespace {

constexpr auto kRelations =
    "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace AND c.relkind IN ('r', 'p', 'v', 'm', 'f')"
    " AND c.relpersistence <> 't' AND n.nspname NOT IN ('pg_catalog', 'information_schema')";

// Changes with any label of an enumeration, and any member of a composite type.
constexpr auto kUserTypes =
    "concat((SELECT sum(xmin::text::int8) FROM pg_enum), ':', (SELECT sum(a.xmin::text::int8) FROM pg_class k JOIN "
    "pg_attribute a ON a.attrelid = k.oid WHERE k.relkind = 'c'))";

Default describe_default(const std::string& expression, bool needs_objects) {
  // A constant comes as 'text'::type.
  const size_t cast = expression.rfind("'::");
  const bool constant = expression.starts_with('\'') && cast != std::string::npos &&
                        expression.find_first_of("|+*/", cast) == std::string::npos;
  Default fallback = sql::parse_default(constant ? expression.substr(0, cast + 1) : expression);
  if (expression.starts_with("NULL::")) return {};
  fallback.native = needs_objects ? "" : expression;
  return fallback;
}

std::string action_name(const std::string& code) {
  static const std::map<std::string, std::string> names = {
      {"a", "NO ACTION"}, {"r", "RESTRICT"}, {"c", "CASCADE"}, {"n", "SET NULL"}, {"d", "SET DEFAULT"}};
  return names.at(code);
}

class CatalogReader {
 public:
  explicit CatalogReader(Connection& connection) : connection_(connection), types_(connection) {}

  Catalog read() {
    read_relations();
    read_columns();
    read_indexes();
    read_foreign_keys();
    fold_partitions();
    const std::string user_types = connection_.query(fmt::format("SELECT {}", kUserTypes))[0][0];
    Catalog catalog;
    for (auto& [oid, entry] : entries_) {
      if (!entry.relation.probeable) entry.relation.layout += user_types;
      catalog.relations[entry.table.name] = std::move(entry.relation);
      catalog.tables.push_back(std::move(entry.table));
    }
    return catalog;
  }

 private:
  struct Entry {
    Table table;
    Relation relation;
    std::string parent;  // of a partition
    std::string file;
  };

  // A crash empties an unlogged table, and nothing is recorded while the history's schema has another name.
  void read_relations() {
    for (const sql::TextRow& row : connection_.query(fmt::format(
             "SELECT c.oid, n.nspname, c.relname, c.relkind, concat(c.relfilenode, CASE WHEN c.relpersistence = 'u' "
             "THEN concat(pg_postmaster_start_time(), pg_stat_get_bgwriter_stat_reset_time()) END, "
             "CASE WHEN c.relname = '_syncline_changes' THEN concat(':', n.xmin) END), "
             "greatest(c.relpages, 0), "
             "greatest(c.reltuples, 0)::int8,"
             " (SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid AND c.relispartition),"
             " has_schema_privilege(n.oid, 'USAGE'), c.relrowsecurity AND row_security_active(c.oid),"
             " EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'),"
             " pg_has_role(c.relowner, 'USAGE'), c.relkind = 'p' OR c.oid IN (SELECT inhrelid FROM pg_inherits)"
             " OR c.oid IN (SELECT srrelid FROM pg_subscription_rel) FROM {}",
             kRelations))) {
      const char kind = row[3][0];
      const bool stored = kind == 'r' || kind == 'p';
      entries_[row[0]] = {.table = {.name = {row[1] == connection_.facts().default_schema ? "" : row[1], row[2]},
                                    .base = stored && row[7].empty() && row[10] == "f",
                                    .writable = stored,
                                    .elsewhere = kind == 'f' && row[7].empty(),
                                    .partitioned = kind == 'p',
                                    .estimated_rows = kind == 'p' ? 0 : std::stoull(row[6]),
                                    .estimated_bytes = std::stoull(row[5]) * 8192},
                          .relation = {.oid = row[0],
                                       .kind = kind,
                                       .reachable = row[8] == "t",
                                       .rows_hidden = row[9] == "t",
                                       .pages = std::stoull(row[5]),
                                       .layout = row[0] + ":" + row[4],
                                       .probeable = stored,
                                       .owned = row[11] == "t",
                                       .needs_row_triggers = row[12] == "t"},
                          .parent = row[7],
                          .file = row[4]};
    }
  }

  void read_columns() {
    for (const sql::TextRow& row : connection_.query(fmt::format(
             "SELECT c.oid, a.attname, a.atttypid, format_type(a.atttypid, a.atttypmod), a.attnotnull,"
             " CASE WHEN a.attgenerated = '' THEN pg_get_expr(d.adbin, d.adrelid) END, a.attgenerated <> '', "
             "nullif(o.collname, 'default'), a.xmin,"
             " has_column_privilege(c.oid, a.attnum, 'SELECT'), s.oid,"
             " coalesce(CASE WHEN has_sequence_privilege(s.oid, 'SELECT, USAGE') AND s.kept"
             " THEN pg_sequence_last_value(s.oid) END, (SELECT seqstart - 1 FROM pg_sequence WHERE seqrelid = s.oid)),"
             " EXISTS (SELECT FROM pg_depend p WHERE p.classid = 'pg_attrdef'::regclass AND p.objid = d.oid"
             "  AND p.deptype = 'n' AND p.refclassid <> 'pg_type'::regclass)"
             " FROM {} JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped"
             " LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum"
             " LEFT JOIN LATERAL (SELECT q.oid, q.relpersistence = 'p' FROM pg_class q WHERE q.relkind = 'S' AND q.oid "
             "= CASE"
             "  WHEN a.attidentity <> '' THEN (SELECT min(objid) FROM pg_depend WHERE classid = 'pg_class'::regclass"
             "   AND refclassid = classid AND refobjid = c.oid AND refobjsubid = a.attnum AND deptype = 'i')"
             "  WHEN pg_get_expr(d.adbin, d.adrelid) LIKE 'nextval(%::regclass)' THEN (SELECT min(refobjid) FROM "
             "pg_depend"
             "   WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid AND deptype = 'n') END) s(oid, kept) ON true"
             " LEFT JOIN pg_collation o ON o.oid = a.attcollation ORDER BY c.oid, a.attnum",
             kRelations))) {
      const auto found = entries_.find(row[0]);
      if (found == entries_.end()) continue;
      Entry& entry = found->second;
      Column column{.name = row[1],
                    .type = types_.describe(row[2], row[3]),
                    .nullable = row[4] == "f",
                    .fallback = row[10].empty() ? describe_default(row[5], row[12] == "t")
                                                : Default{.form = Default::Form::Counter},
                    .next_count = row[11].empty() ? 0 : std::stoll(row[11]) + 1,
                    .generated = row[6] == "t"};
      column.type.collation = row[7];
      if (row[9] == "f") entry.relation.readable = false;
      entry.relation.layout += " " + row[8];
      for (const TypeDefinition& definition : column.type.definitions) {
        entry.relation.layout += definition.statement;
        if (definition.statement.empty() && definition.extension.empty()) entry.relation.probeable = false;
      }
      // These show the names of other objects, which can be renamed.
      if (column.type.base.starts_with("reg") || column.type.base.starts_with("aclitem"))
        entry.relation.probeable = false;
      entry.table.columns.push_back(std::move(column));
    }
  }

  void read_indexes() {
    for (const sql::TextRow& row : connection_.query(
             fmt::format("SELECT c.oid, x.relname, i.indisunique, i.indisprimary, a.attname"
                         " FROM {} JOIN pg_index i ON i.indrelid = c.oid JOIN pg_class x ON x.oid = i.indexrelid"
                         " JOIN pg_am m ON m.oid = x.relam CROSS JOIN generate_series(0, i.indnkeyatts - 1) k"
                         " JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = i.indkey[k]"
                         " WHERE i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL AND m.amname = 'btree'"
                         " ORDER BY c.oid, x.relname, k",
                         kRelations))) {
      const auto found = entries_.find(row[0]);
      if (found == entries_.end()) continue;
      std::vector<Index>& indexes = found->second.table.indexes;
      if (indexes.empty() || indexes.back().name != row[1]) {
        indexes.push_back({.name = row[1], .unique = row[2] == "t", .primary = row[3] == "t"});
      }
      indexes.back().columns.push_back(row[4]);
    }
  }

  void read_foreign_keys() {
    for (const sql::TextRow& row :
         connection_.query("SELECT conrelid, conname, confrelid, a.attname, b.attname, confdeltype, confupdtype, "
                           "condeferrable, condeferred"
                           " FROM pg_constraint CROSS JOIN generate_subscripts(conkey, 1) k"
                           " JOIN pg_attribute a ON a.attrelid = conrelid AND a.attnum = conkey[k]"
                           " JOIN pg_attribute b ON b.attrelid = confrelid AND b.attnum = confkey[k]"
                           " WHERE contype = 'f' AND conparentid = 0 ORDER BY conrelid, conname, k")) {
      const auto child = entries_.find(row[0]);
      const auto parent = entries_.find(row[2]);
      if (child == entries_.end() || parent == entries_.end()) continue;
      std::vector<ForeignKey>& keys = child->second.table.foreign_keys;
      if (keys.empty() || keys.back().name != row[1]) {
        keys.push_back({.name = row[1],
                        .parent = parent->second.table.name,
                        .on_delete = action_name(row[5]),
                        .on_update = action_name(row[6]),
                        .deferrable = row[7] == "t",
                        .deferred = row[8] == "t"});
      }
      keys.back().columns.push_back(row[3]);
      keys.back().parent_columns.push_back(row[4]);
    }
  }

  void fold_partitions() {
    for (const auto& [oid, partition] : entries_) {
      for (auto above = entries_.find(partition.parent); above != entries_.end();
           above = entries_.find(above->second.parent)) {
        Entry& entry = above->second;
        entry.relation.layout += fmt::format(" {}:{}", oid, partition.file);
        entry.relation.has_foreign_parts = entry.relation.has_foreign_parts || partition.relation.kind == 'f';
        entry.relation.probeable = entry.relation.probeable && !entry.relation.has_foreign_parts;
        if (partition.relation.kind != 'p') {
          entry.table.estimated_rows += partition.table.estimated_rows;
          entry.table.estimated_bytes += partition.table.estimated_bytes;
        }
      }
    }
  }

  Connection& connection_;
  UserTypes types_;
  std::map<std::string, Entry> entries_;  // by OID
};

}  // namespace

Catalog read_catalog(Connection& connection) {
  // With only the default schema on the path, a type's name has a schema exactly if the target's must have it too.
  const std::string& schema = connection.facts().default_schema;
  connection.execute("SAVEPOINT catalog; SET LOCAL search_path = " +
                     (schema.empty() ? "pg_catalog" : connection.quote(schema)));
  Catalog catalog = CatalogReader(connection).read();
  connection.execute("ROLLBACK TO SAVEPOINT catalog; RELEASE SAVEPOINT catalog");
  return catalog;
}

std::map<TableName, std::string> read_definitions(Connection& connection, const std::vector<TableName>& tables) {
  const auto versions = [](const char* catalog, const char* condition) {
    return fmt::format("(SELECT sum(xmin::text::int8) FROM {} WHERE {}), ' '", catalog, condition);
  };
  const std::string names =
      sql::joined(tables, ", ", [&](const TableName& table) { return connection.text_literal(table.name); });
  std::map<TableName, std::string> definitions;
  for (sql::TextRow& row : connection.query(fmt::format(
           "SELECT n.nspname, c.relname, concat(c.oid, ' ', c.xmin, ' ', n.xmin, ' ', {}, {}, {}, {}, CASE WHEN "
           "c.relkind = 'p' THEN "
           "concat({}, {}) END, {}, {}, {}) FROM {}{}",
           versions("pg_attribute", "attrelid = c.oid"), versions("pg_trigger", "tgrelid = c.oid"),
           versions("pg_index", "indrelid = c.oid"), versions("pg_inherits", "inhrelid = c.oid"),
           versions("pg_class", "relispartition"),
           versions("pg_trigger", "tgrelid IN (SELECT inhrelid FROM pg_inherits)"),
           versions("pg_proc", "oid IN (SELECT tgfoid FROM pg_trigger WHERE tgrelid = c.oid)"),
           versions("pg_publication_rel", "prrelid = c.oid"), kUserTypes, kRelations,
           tables.empty() ? "" : " WHERE c.relname IN (" + names + ")"))) {
    definitions[{row[0] == connection.facts().default_schema ? "" : row[0], row[1]}] = std::move(row[2]);
  }
  return definitions;
}

std::vector<std::string> read_other_objects(Connection& connection) {
  std::vector<std::string> objects;
  for (sql::TextRow& row : connection.query(
           "SELECT what FROM (SELECT 'pg_class'::regclass, oid, relnamespace, CASE relkind WHEN 'v' THEN 'view '"
           "  WHEN 'm' THEN 'materialized view ' WHEN 'f' THEN 'foreign table ' WHEN 'p' THEN 'the partitioning of '"
           "  ELSE 'sequence ' END || oid::regclass FROM pg_class c WHERE relkind IN ('v', 'm', 'f', 'p') OR relkind = "
           "'S'"
           "  AND NOT EXISTS (SELECT FROM pg_depend WHERE refobjid = c.oid AND classid = 'pg_attrdef'::regclass"
           "   OR objid = c.oid AND deptype = 'i')"
           " UNION ALL SELECT 'pg_class'::regclass, oid, relnamespace, 'the step or sharing of sequence ' || "
           "oid::regclass"
           "  FROM pg_sequence JOIN pg_class ON oid = seqrelid WHERE seqincrement <> 1"
           "  OR 1 < (SELECT count(*) FROM pg_depend JOIN pg_attrdef d ON d.oid = objid JOIN pg_class t ON t.oid = "
           "adrelid"
           "   WHERE classid = 'pg_attrdef'::regclass AND refobjid = seqrelid AND NOT t.relispartition)"
           " UNION ALL SELECT 'pg_proc'::regclass, oid, pronamespace, 'routine ' || oid::regprocedure FROM pg_proc p"
           "  WHERE NOT EXISTS (SELECT FROM pg_depend WHERE objid = p.oid AND deptype = 'i')"
           " UNION ALL SELECT 'pg_class'::regclass, c.oid, relnamespace, format('%s %I on %s', kind, name, "
           "c.oid::regclass)"
           "  FROM pg_class c JOIN (SELECT tgrelid, 'trigger', tgname FROM pg_trigger WHERE NOT tgisinternal"
           "  UNION ALL SELECT polrelid, 'policy', polname FROM pg_policy"
           "  UNION ALL SELECT conrelid, 'the special clauses of', conname FROM pg_constraint k"
           "   WHERE confmatchtype = 'f' OR contype IN ('p', 'u') AND condeferrable OR to_jsonb(k)->>'confdelsetcols' "
           "<> ''"
           "  UNION ALL SELECT indrelid, 'NULLS NOT DISTINCT of', relname FROM pg_index i JOIN pg_class ON oid = "
           "indexrelid"
           "   WHERE to_jsonb(i)->>'indnullsnotdistinct' = 'true'"
           "  UNION ALL SELECT ev_class, 'rule', rulename FROM pg_rewrite WHERE ev_type <> '1'"
           "  UNION ALL SELECT conrelid, CASE contype WHEN 'f' THEN 'foreign key' ELSE 'check' END, conname FROM "
           "pg_constraint"
           "   WHERE contype IN ('c', 'x') OR contype = 'f' AND conparentid = 0 AND conrelid IN (SELECT oid FROM "
           "pg_class WHERE relispartition)"
           "  UNION ALL SELECT indrelid, 'index', x.relname FROM pg_index JOIN pg_class x ON x.oid = indexrelid"
           "   JOIN pg_am m ON m.oid = x.relam WHERE indpred IS NOT NULL OR indexprs IS NOT NULL OR amname <> 'btree')"
           "  parts(owner, kind, name) ON owner = c.oid"
           " UNION ALL SELECT 'pg_type'::regclass, contypid, connamespace, format('check %I on %s', conname, "
           "contypid::regtype)"
           "  FROM pg_constraint WHERE contypid <> 0) o(class, id, schema, what) JOIN pg_namespace n ON n.oid = schema"
           " WHERE nspname !~ '^pg_|^information_schema$'"
           " AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = class AND objid = id AND deptype = 'e') ORDER BY "
           "1")) {
    objects.push_back(std::move(row[0]));
  }
  return objects;
}

}  // namespace syncline::postgres
