#include "drivers/postgres/views.h"

#include <fmt/core.h>

namespace syncline::postgres {
namespace {

// Deepest last.
constexpr auto kDependents =
    "WITH RECURSIVE uses AS (SELECT r.ev_class AS viewer, d.refobjid AS used, d.refobjsubid AS part FROM pg_depend d"
    "  JOIN pg_rewrite r ON r.oid = d.objid AND r.ev_type = '1' WHERE d.classid = 'pg_rewrite'::regclass"
    "  AND d.refclassid = 'pg_class'::regclass AND r.ev_class <> d.refobjid),"
    " found(oid, depth) AS (SELECT viewer, 1 FROM uses JOIN pg_attribute a ON a.attrelid = used AND a.attnum = part"
    "  WHERE used = {}::regclass AND a.attname = {}"
    "  UNION SELECT viewer, depth + 1 FROM uses JOIN found ON used = found.oid WHERE depth < 100)"
    " SELECT c.oid, c.oid::regclass, CASE c.relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END,"
    " 'WITH (' || array_to_string(c.reloptions, ', ') || ') ', rtrim(pg_get_viewdef(c.oid), ';'), c.relispopulated,"
    " c.relowner::regrole FROM found JOIN pg_class c USING (oid)"
    " GROUP BY c.oid, c.relkind, c.reloptions, c.relispopulated, c.relowner ORDER BY max(depth), c.oid";

// What hangs on a view. Default privileges would otherwise give the new view more readers than the old had.
constexpr auto kAttachments =
    "WITH c AS (SELECT *, oid::regclass::text AS n FROM pg_class WHERE oid = {}),"
    " acl AS (SELECT '' AS col, (aclexplode(coalesce(relacl, acldefault('r', relowner)))).* FROM c UNION ALL"
    "  SELECT format('(%I)', attname), (aclexplode(attacl)).* FROM c JOIN pg_attribute ON attrelid = c.oid)"
    " SELECT s FROM (SELECT 1, format('REVOKE ALL ON %s FROM %s', n, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE"
    "  grantee::regrole::text END) FROM c, pg_default_acl, aclexplode(defaclacl) WHERE defaclobjtype = 'r'"
    " UNION SELECT 2, format('GRANT %s%s ON %s TO %s%s', privilege_type, col, n, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE"
    "  grantee::regrole::text END, CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END) FROM c, acl"
    "  WHERE grantee <> relowner"
    " UNION SELECT 3, pg_get_indexdef(indexrelid) FROM c JOIN pg_index ON indrelid = c.oid"
    " UNION SELECT 3, pg_get_triggerdef(t.oid) FROM c JOIN pg_trigger t ON tgrelid = c.oid"
    " UNION SELECT 3, pg_get_ruledef(r.oid) FROM c JOIN pg_rewrite r ON ev_class = c.oid AND ev_type <> '1'"
    " UNION SELECT 3, format('COMMENT ON %s IS %L', CASE WHEN objsubid > 0 THEN format('COLUMN %s.%I', n, attname)"
    "  WHEN relkind = 'm' THEN 'MATERIALIZED VIEW ' || n ELSE 'VIEW ' || n END, description) FROM c"
    "  JOIN pg_description ON objoid = c.oid AND classoid = 'pg_class'::regclass"
    "  LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum = objsubid) all_of_them(step, s) ORDER BY step, s";

}  // namespace

std::vector<std::string> around_views(Connection& connection, const TableName& table, const std::string& column,
                                      std::vector<std::string> statements) {
  for (const sql::TextRow& view : connection.query(fmt::format(
           kDependents, connection.text_literal(connection.quote_table(table)), connection.text_literal(column)))) {
    const std::string& name = view[1];
    const std::string& kind = view[2];
    statements.insert(statements.begin(), fmt::format("DROP {} {}", kind, name));
    statements.push_back(
        fmt::format("CREATE {} {} {}AS {}{}", kind, name, view[3], view[4], view[5] == "t" ? "" : " WITH NO DATA"));
    for (sql::TextRow& attachment : connection.query(fmt::format(kAttachments, view[0])))
      statements.push_back(std::move(attachment[0]));
    statements.push_back(fmt::format("ALTER {} {} OWNER TO {}", kind, name, view[6]));
  }
  return statements;
}

}  // namespace syncline::postgres
