#include "drivers/postgres/user_types.h"

#include <fmt/core.h>

#include "drivers/postgres/types.h"
#include "drivers/sql/clauses.h"

// A type is described through those that it is made of, and the catalogue allows no cycle.
// NOLINTBEGIN(misc-no-recursion)
namespace syncline::postgres {
namespace {

constexpr long kFirstOidAfterBootstrap = 10'000;

Type opaque(std::vector<TypeDefinition> definitions) {
  Type type = describe_type("record");
  type.definitions = std::move(definitions);
  return type;
}

}  // namespace

Type UserTypes::describe(const std::string& oid, const std::string& native) {
  auto found = known_.find(native);
  if (found == known_.end()) {
    Type type = std::stol(oid) < kFirstOidAfterBootstrap ? describe_type(native) : look_up(oid);
    type.native = native;
    found = known_.emplace(native, std::move(type)).first;
  }
  return found->second;
}

Type UserTypes::look_up(const std::string& oid) {
  // `part` is the one type that an array, domain, range or multirange is made of.
  const sql::TextRow row = connection_.query(fmt::format(
      "SELECT CASE WHEN t.typcategory = 'A' AND t.typtype = 'b' THEN 'a' ELSE t.typtype END, n.nspname, t.typname,"
      " format_type(t.oid, NULL), part, format_type(part, nullif(t.typtypmod, -1)),"
      " (SELECT c.oid FROM pg_class c WHERE c.oid = t.typrelid AND c.relkind = 'c'),"
      " (SELECT e.extname FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid"
      "   WHERE d.classid = 'pg_type'::regclass AND d.objid = t.oid AND d.deptype = 'e')"
      " FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace, coalesce(nullif(t.typbasetype, 0),"
      "  nullif(t.typelem, 0), (SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid),"
      "  (SELECT rngtypid FROM pg_range r WHERE to_jsonb(r)->>'rngmultitypid' = t.oid::text)) part"
      " WHERE t.oid = {}",
      oid))[0];
  const char category = row[0][0];
  const std::string& name = row[3];
  TypeDefinition definition{.schema = row[1] == connection_.facts().default_schema ? "" : row[1], .name = name};
  if (category == 'a') {
    const Type element = describe(row[4], row[5]);
    Type type = describe_type(element.base + "[]");
    type.definitions = element.definitions;
    return type;
  }
  if (category == 'm') return opaque(describe(row[4], row[5]).definitions);
  definition.extension = row[7];
  if (category == 'e' && definition.extension.empty()) return describe_enum(oid, definition, name);
  if (!row[6].empty() && definition.extension.empty()) return describe_composite(row[6], definition, name);
  if (category == 'd' || category == 'r') {
    const Type part = describe(row[4], row[5]);
    Type type = category == 'd' ? part : opaque(part.definitions);
    if (definition.extension.empty()) {
      definition.statement = category == 'd' ? fmt::format("CREATE DOMAIN {} AS {}", name, row[5])
                                             : fmt::format("CREATE TYPE {} AS RANGE (subtype = {})", name, row[5]);
    }
    type.definitions.push_back(definition);
    return type;
  }
  // What has neither an extension nor a statement, such as a table's row type, becomes text in a target.
  Type type = definition.extension.empty() ? opaque({}) : describe_type(row[2]);
  type.definitions = {definition};
  return type;
}

Type UserTypes::describe_enum(const std::string& oid, TypeDefinition definition, const std::string& name) {
  Type type = describe_type("name");
  type.base = "enum";
  for (sql::TextRow& row :
       connection_.query("SELECT enumlabel FROM pg_enum WHERE enumtypid = " + oid + " ORDER BY enumsortorder")) {
    type.labels.push_back(std::move(row[0]));
  }
  const auto literal = [this](const std::string& label) { return connection_.text_literal(label); };
  definition.statement = fmt::format("CREATE TYPE {} AS ENUM ({})", name, sql::joined(type.labels, ", ", literal));
  definition.labels = type.labels;
  type.definitions = {std::move(definition)};
  return type;
}

Type UserTypes::describe_composite(const std::string& relation, TypeDefinition definition, const std::string& name) {
  const sql::TextRows members = connection_.query(
      "SELECT attname, atttypid, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = " + relation +
      " AND attnum > 0 AND NOT attisdropped ORDER BY attnum");
  Type type = opaque({});
  for (const sql::TextRow& member : members) {
    const std::vector<TypeDefinition> needed = describe(member[1], member[2]).definitions;
    type.definitions.insert(type.definitions.end(), needed.begin(), needed.end());
  }
  const auto spell = [this](const sql::TextRow& member) { return connection_.quote(member[0]) + " " + member[2]; };
  definition.statement = fmt::format("CREATE TYPE {} AS ({})", name, sql::joined(members, ", ", spell));
  type.definitions.push_back(std::move(definition));
  return type;
}

}  // namespace syncline::postgres
// NOLINTEND(misc-no-recursion)
