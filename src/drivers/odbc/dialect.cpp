#include "drivers/odbc/dialect.h"

#include <algorithm>

#include "base/strings.h"

namespace syncline::odbc {
namespace {

// ODBC's own forms have no zone, no era and no infinity, so the server spells such values.
std::vector<Dialect> known_dialects() {
  return {
      {.names = "postgres|psql",
       .options = "UseDeclareFetch=1;Fetch=4096;BoolsAsChar=0;LFConversion=0;ByteaAsLongVarBinary=1;"
                  "UseServerSidePrepare=0;UpdatableCursors=0",
       .session = "SET TimeZone = 'UTC';SET DateStyle = ISO;SET IntervalStyle = iso_8601;SET extra_float_digits = 3;"
                  "SET standard_conforming_strings = on;SET row_security = off;SET bytea_output = hex",
       .schema_query = "SELECT current_schema()",
       .snapshots = "SET default_transaction_isolation = 'repeatable read'",
       .stale_query = "SELECT 1 FROM pg_locks JOIN pg_class c ON c.oid = relation WHERE pid = pg_backend_pid() "
                      "AND relkind IN ('r', 'm') AND relfilenode NOT IN (0, pg_relation_filenode(c.oid))",
       .system_schemas = "information_schema|pg_catalog",
       .partitions_query = "SELECT nspname, relname, relispartition::int FROM pg_class JOIN pg_namespace n ON "
                           "n.oid = relnamespace WHERE relispartition OR relkind = 'p'",
       .types_query =
           "WITH RECURSIVE b(own, oid) AS (SELECT oid, oid FROM pg_type WHERE typtype IN ('d', 'e') UNION ALL "
           "SELECT own, typbasetype FROM b JOIN pg_type USING (oid) WHERE typtype = 'd') SELECT nspname, relname, "
           "attname, CASE typtype WHEN 'e' THEN 'text' ELSE typname END FROM b JOIN pg_type USING (oid) JOIN "
           "pg_attribute ON atttypid = own JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON "
           "n.oid = relnamespace WHERE typtype <> 'd'",
       .indexes_query = "SELECT nspname, t.relname, i.relname, CASE WHEN indpred IS NULL AND indisvalid THEN "
                        "indnkeyatts ELSE 0 END FROM pg_index JOIN pg_class t ON t.oid = indrelid JOIN pg_class i ON "
                        "i.oid = indexrelid JOIN pg_namespace n ON n.oid = t.relnamespace",
       .only = "ONLY ",
       .trusts_sizes = false,
       .rules = {{"date", Kind::Date, "{}::text"},
                 {"time", Kind::Time, "{}::text"},
                 {"timestamp|timestamp without time zone", Kind::Timestamp, "{}::text"},
                 {"timestamptz", Kind::TimestampTz, "{}::text"},
                 {"interval", Kind::Interval, "{}::text"},
                 {"numeric|money", Kind::Decimal, "{}::numeric::text"},
                 {"json|jsonb", Kind::Json, "{}::text"},
                 {"_*", Kind::Json, "to_json({})::text"},
                 {"bit|varbit", Kind::Bits, "{}::text"},
                 {"oid|xid|timetz", Kind::Text, "{}::text"}}},
      {.names = "mysql|mariadb",
       .options = "FORWARDONLY=1;NO_CACHE=1;CHARSET=utf8mb4",
       .session = "SET time_zone = '+00:00', sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES', "
                  "sql_select_limit = 18446744073709551615",
       .snapshots = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
       .nth_row = "LIMIT 1 OFFSET {}",
       .trusts_positions = false,
       .holds_results = true,
       .has_utf8_bytes = true,
       .has_odd_dates = true,
       .rules = {{"date", Kind::Date, "CONCAT({})"},
                 {"time", Kind::Duration, "CONCAT({})"},
                 {"datetime", Kind::Timestamp, "CONCAT({})"},
                 {"timestamp", Kind::TimestampTz, "CONCAT({0}, IF({0} = 0, '', '+00'))"},
                 {"float*|double*", Kind::Float, "{} + 0e0"},
                 {"bit", Kind::Integer, "CAST({} AS UNSIGNED)"},
                 {"uuid", Kind::Uuid, "CONCAT({})"},
                 {"inet4|inet6", Kind::Text, "CONCAT({})"},
                 {"year", Kind::Integer, "{} + 0"},
                 {"geom*|point|linestring|polygon|multi*", Kind::Bytes, "CAST({} AS BINARY)"}}},
      {.names = "sqlite",
       .options = "StepAPI=1;NoCreat=1;BigInt=1",
       .version_query = "PRAGMA data_version",
       .refusal_query = "SELECT 'its text is UTF-16, so give the path of the file as the address' "
                        "FROM pragma_encoding WHERE encoding <> 'UTF-8'",
       .system_prefix = "sqlite_",
       .indexes_query = "SELECT '', t.name, i.name, 0 FROM sqlite_master t, pragma_index_list(t.name) i WHERE partial",
       .nth_row = "LIMIT 1 OFFSET {}",
       .trusts_sizes = false,
       .is_loose = true,
       .rules = {{"decimal*|numeric*", Kind::Decimal}, {"", Kind::Any}}},
      {.names = "sql server",
       .session = "SET DATEFORMAT ymd;SET TEXTSIZE 2147483647",
       .schema_query = "SELECT SCHEMA_NAME()",
       .snapshots = "SET TRANSACTION ISOLATION LEVEL SNAPSHOT",
       .snapshots_query = "SELECT 1 FROM sys.databases WHERE database_id = DB_ID() AND snapshot_isolation_state = 1",
       .system_schemas = "INFORMATION_SCHEMA|sys",
       .rules = {{"time", Kind::Time},
                 {"datetimeoffset", Kind::Other},
                 {"geometry|geography|hierarchyid", Kind::Bytes}}},
      {.names = "oracle",
       .session = "ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,' NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' "
                  "NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF' TIME_ZONE = '+00:00'",
       .schema_query = "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM DUAL",
       .snapshots = "ALTER SESSION SET ISOLATION_LEVEL = SERIALIZABLE",
       .system_schemas = "SYS|SYSTEM|XDB|CTXSYS|MDSYS",
       .rules = {{"number|float", Kind::Decimal, "TO_CHAR({}, 'TM9')"}}},
      {.names = "db2",
       .schema_query = "VALUES RTRIM(CURRENT SCHEMA)",
       .system_schemas = "SYSIBM|SYSIBMADM|SYSCAT|SYSSTAT|SYSTOOLS",
       .rules = {{"decfloat*", Kind::Decimal}}},
      {}};
}

}  // namespace

const Dialect::Rule* Dialect::rule_for(const std::string& type_name) const {
  const std::string lower = lowercase(type_name);
  const auto is_it = [&](std::string_view name) {
    return name.ends_with('*') ? lower.starts_with(name.substr(0, name.size() - 1)) : lower == name;
  };
  const auto found = std::ranges::find_if(rules, [&](const Rule& rule) {
    return rule.names == lower || std::ranges::any_of(split(rule.names, '|'), is_it);
  });
  return found == rules.end() ? nullptr : &*found;
}

const Dialect& dialect_of(std::string_view name) {
  static const std::vector<Dialect> dialects = known_dialects();
  const std::string lower = lowercase(name);
  return *std::find_if(dialects.begin(), dialects.end() - 1, [&](const Dialect& dialect) {
    return std::ranges::any_of(split(dialect.names, '|'),
                               [&](std::string_view part) { return lower.find(part) != std::string::npos; });
  });
}

}  // namespace syncline::odbc
