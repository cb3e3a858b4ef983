#include "drivers/postgres/catalog.h"

#include <fmt/core.h>

#include "drivers/postgres/user_types.h"

namespace syncline::postgres {
namespace {

constexpr auto kRelations =
    "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace AND c.relkind IN ('r', 'p', 'v', 'm', 'f')"
    " AND c.relpersistence <> 't' AND n.nspname NOT IN ('pg_catalog', 'information_schema')";

class CatalogReader {
 public:
  explicit CatalogReader(Connection& connection) : connection_(connection), types_(connection) {}

  Catalog read() {
    read_relations();
    read_columns();
    read_indexes();
    fold_partitions();
    Catalog catalog;
    for (auto& [oid, entry] : entries_) {
      if (!entry.probeable) entry.relation.layout.clear();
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
    bool probeable = true;
  };

  void read_relations() {
    for (const sql::TextRow& row : connection_.query(fmt::format(
             "SELECT c.oid, n.nspname, c.relname, c.relkind, c.relfilenode, c.relpages, greatest(c.reltuples, 0)::int8,"
             " (SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid AND c.relispartition),"
             " has_schema_privilege(n.oid, 'USAGE'), c.relrowsecurity AND row_security_active(c.oid),"
             " EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')"
             " FROM {}",
             kRelations))) {
      const char kind = row[3][0];
      const bool stored = kind == 'r' || kind == 'p';
      entries_[row[0]] = {.table = {.name = {row[1] == connection_.facts().default_schema ? "" : row[1], row[2]},
                                    .base = stored && row[7].empty() && row[10] == "f",
                                    .writable = stored,
                                    .estimated_rows = kind == 'p' ? 0 : std::stoull(row[6])},
                          .relation = {.oid = row[0],
                                       .kind = kind,
                                       .readable = row[8] == "t",
                                       .rows_hidden = row[9] == "t",
                                       .pages = std::stoull(row[5]),
                                       .layout = row[0] + ":" + row[4]},
                          .parent = row[7],
                          .file = row[4],
                          .probeable = stored};
    }
  }

  void read_columns() {
    for (const sql::TextRow& row : connection_.query(fmt::format(
             "SELECT c.oid, a.attname, a.atttypid, format_type(a.atttypid, a.atttypmod), a.attnotnull,"
             " a.atthasdef OR a.attidentity <> '', a.attgenerated <> '', nullif(o.collname, 'default'), a.xmin,"
             " has_column_privilege(c.oid, a.attnum, 'SELECT')"
             " FROM {} JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped"
             " LEFT JOIN pg_collation o ON o.oid = a.attcollation ORDER BY c.oid, a.attnum",
             kRelations))) {
      const auto found = entries_.find(row[0]);
      if (found == entries_.end()) continue;
      Entry& entry = found->second;
      Column column{.name = row[1],
                    .type = types_.describe(row[2], row[3]),
                    .nullable = row[4] == "f",
                    .has_default = row[5] == "t",
                    .generated = row[6] == "t"};
      column.type.collation = row[7];
      if (row[9] == "f") entry.relation.readable = false;
      entry.relation.layout += " " + row[8];
      for (const TypeDefinition& definition : column.type.definitions) {
        entry.relation.layout += definition.statement;
        if (definition.statement.empty() && definition.extension.empty()) entry.probeable = false;
      }
      // These show the names of other objects, which can be renamed.
      if (column.type.base.starts_with("reg") || column.type.base.starts_with("aclitem")) entry.probeable = false;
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

  void fold_partitions() {
    for (const auto& [oid, partition] : entries_) {
      for (auto above = entries_.find(partition.parent); above != entries_.end();
           above = entries_.find(above->second.parent)) {
        Entry& entry = above->second;
        entry.relation.layout += fmt::format(" {}:{}", oid, partition.file);
        entry.probeable = entry.probeable && partition.relation.kind != 'f';
        if (partition.relation.kind != 'p') entry.table.estimated_rows += partition.table.estimated_rows;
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

}  // namespace syncline::postgres
