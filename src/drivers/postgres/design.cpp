#include "drivers/postgres/design.h"

#include <fmt/core.h>

#include "base/error.h"
#include "connector/target.h"
#include "drivers/postgres/types.h"
#include "drivers/postgres/user_types.h"
#include "drivers/sql/definitions.h"

namespace syncline::postgres {

bool Designer::has(std::string_view what, const std::string& name) {
  if (inventory_.empty()) {
    for (sql::TextRow& row : connection_.query(
             "SELECT 'schema ' || nspname::text FROM pg_namespace"
             " UNION SELECT 'collation ' || collname::text FROM pg_collation WHERE pg_collation_is_visible(oid)"
             " UNION SELECT 'type ' || t::text FROM pg_type, format_type(oid, NULL) t WHERE typtype = 'b'"
             " UNION SELECT 'extension ' || extname::text FROM pg_extension"
             " UNION SELECT 'offered ' || name::text FROM pg_available_extensions"
             "  WHERE current_setting('is_superuser')::bool")) {
      inventory_.insert(std::move(row[0]));
    }
  }
  return inventory_.contains(fmt::format("{} {}", what, name));
}

bool Designer::can_have(const Type& type) {
  return std::ranges::all_of(type.definitions, [this](const TypeDefinition& definition) {
    if (!definition.statement.empty()) return true;
    return has("extension", definition.extension) ? has("type", definition.name) : has("offered", definition.extension);
  });
}

Type Designer::named_type(const std::string& text) {
  try {
    const auto [oid, modifier] = connection_.result_type("SELECT NULL::" + text);
    const std::string native = connection_.query(fmt::format("SELECT format_type({}, {})", oid, modifier))[0][0];
    return UserTypes(connection_).describe(std::to_string(oid), native);
  } catch (const Error& error) {
    if (error.code().empty()) throw;
    throw Error(ErrorKind::Usage, fmt::format("the target does not know the type {}: {}", text, error.what()));
  }
}

Table Designer::design(Table wanted) {
  const Index* key = wanted.natural_key();
  for (Column& column : wanted.columns) {
    const Column from = column;
    Type& type = column.type;
    const bool in_key = key != nullptr && std::ranges::count(key->columns, column.name) > 0;
    if (type.engine != kEngine || !can_have(type)) {
      column.nullable = column.nullable || (type.odd_dates && !in_key);
      type = describe_type(native_type_for(type, type.kind == Kind::Geometry && has("type", "geometry")));
      if (in_key && type.kind == Kind::Text) type.collation = "C";
    } else if (!type.collation.empty() && !has("collation", type.collation)) {
      type.collation.clear();
    }
    if (column.name == kSyncedAt) {
      column.fallback = {.form = Default::Form::Now, .native = connection_.now()};
    } else {
      column.fallback = sql::carry_default(connection_, from, type, type.kind == Kind::Date ? "CURRENT_DATE" : "now()");
    }
    if (column.counts()) column.nullable = false;
    column.self_updating = false;
  }
  return wanted;
}

// Tables are prepared side by side, and two may need the same thing. IF NOT EXISTS does not cover that race.
std::string Designer::unless_present(const std::string& look_up, const std::string& name,
                                     const std::string& statement) const {
  return "DO " + connection_.text_literal(fmt::format(
                     "BEGIN IF {}({}) IS NULL THEN {}; END IF; EXCEPTION WHEN unique_violation OR duplicate_object OR "
                     "duplicate_schema THEN NULL; END",
                     look_up, connection_.text_literal(name), statement));
}

void Designer::add_schema(const std::string& schema, std::vector<std::string>& statements) {
  if (schema.empty() || has("schema", schema)) return;
  const std::string name = connection_.quote(schema);
  statements.push_back(unless_present("to_regnamespace", name, "CREATE SCHEMA " + name));
}

void Designer::add_type(const TypeDefinition& definition, std::vector<std::string>& statements) {
  const sql::TextRows present = connection_.query(
      fmt::format("SELECT enumlabel FROM pg_type t LEFT JOIN pg_enum ON enumtypid = t.oid WHERE t.oid = to_regtype({})",
                  connection_.text_literal(definition.name)));
  if (present.empty()) {
    add_schema(definition.schema, statements);
    const std::string extension =
        fmt::format("CREATE EXTENSION {}{} CASCADE", connection_.quote(definition.extension),
                    definition.schema.empty() ? "" : " SCHEMA " + connection_.quote(definition.schema));
    statements.push_back(
        unless_present("to_regtype", definition.name, definition.statement.empty() ? extension : definition.statement));
    return;
  }
  // Labels only ever come: a row that is marked as deleted may hold one that the source has renamed.
  const std::vector<std::string>& labels = definition.labels;
  for (size_t i = labels.size(); i-- > 0;) {
    if (std::ranges::count(present, sql::TextRow{labels[i]}) > 0) continue;
    statements.push_back(
        fmt::format("ALTER TYPE {} ADD VALUE IF NOT EXISTS {}{}", definition.name, connection_.text_literal(labels[i]),
                    i + 1 < labels.size() ? " BEFORE " + connection_.text_literal(labels[i + 1]) : ""));
  }
}

std::vector<std::string> Designer::preparations(const Table& table) {
  std::vector<std::string> statements;
  std::set<std::string> seen;
  add_schema(table.name.schema, statements);
  for (const Column& column : table.columns) {
    for (const TypeDefinition& definition : column.type.definitions) {
      if (seen.insert(definition.name).second) add_type(definition, statements);
    }
  }
  return statements;
}

}  // namespace syncline::postgres
