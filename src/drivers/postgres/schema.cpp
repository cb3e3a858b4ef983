#include "drivers/postgres/schema.h"

#include <fmt/core.h>

#include "drivers/postgres/types.h"
#include "drivers/sql/clauses.h"
#include "drivers/sql/savepoint.h"

namespace syncline::postgres {

std::optional<std::string> PostgresSchema::name_key(NameUse use, std::string_view name) const {
  static const std::set<std::string_view> system_columns = {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"};
  if (name.empty() || name.size() > 63 || (use == NameUse::Column && system_columns.contains(name)))
    return std::nullopt;
  return std::string(name);
}

bool PostgresSchema::has(std::string_view what, const std::string& name) {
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

bool PostgresSchema::can_have(const Type& type) {
  return std::ranges::all_of(type.definitions, [this](const TypeDefinition& definition) {
    if (!definition.statement.empty()) return true;
    return has("extension", definition.extension) ? has("type", definition.name) : has("offered", definition.extension);
  });
}

Table PostgresSchema::design(Table wanted) {
  const Index* key = wanted.natural_key();
  for (Column& column : wanted.columns) {
    Type& type = column.type;
    if (column.name == kSyncedAt) {
      column.default_value = connection_.now();
      column.has_default = true;
    }
    if (type.engine == kEngine && can_have(type)) {
      if (!type.collation.empty() && !has("collation", type.collation)) type.collation.clear();
      continue;
    }
    column.nullable = column.nullable || type.odd_dates;
    type = describe_type(native_type_for(type, type.kind == Kind::Geometry && has("type", "geometry")));
    const bool in_key = key != nullptr && std::ranges::count(key->columns, column.name) > 0;
    if (in_key && type.kind == Kind::Text) type.collation = "C";
    if (in_key) column.nullable = false;
  }
  return wanted;
}

std::string PostgresSchema::type_sql(const Type& type) const {
  return type.native + (type.collation.empty() ? "" : " COLLATE " + connection_.quote(type.collation));
}

std::string PostgresSchema::column_sql(const Column& column) const {
  return fmt::format("{} {}{}{}", connection_.quote(column.name), type_sql(column.type),
                     column.nullable ? "" : " NOT NULL",
                     column.default_value.empty() ? "" : " DEFAULT " + column.default_value);
}

// Tables are created side by side, and two may need the same thing. IF NOT EXISTS does not cover that race.
std::string PostgresSchema::unless_present(const std::string& condition, const std::string& statement) const {
  return "DO " + connection_.text_literal(fmt::format(
                     "BEGIN IF {} IS NULL THEN {}; END IF; EXCEPTION WHEN unique_violation OR duplicate_object OR "
                     "duplicate_schema THEN NULL; END",
                     condition, statement));
}

void PostgresSchema::add_schema(const std::string& schema, std::vector<std::string>& statements) {
  if (schema.empty() || has("schema", schema)) return;
  const std::string name = connection_.quote(schema);
  statements.push_back(
      unless_present("to_regnamespace(" + connection_.text_literal(name) + ")", "CREATE SCHEMA " + name));
}

void PostgresSchema::add_types(const Type& type, std::vector<std::string>& statements) {
  for (const TypeDefinition& definition : type.definitions) {
    add_schema(definition.schema, statements);
    const std::string extension = "CREATE EXTENSION " + connection_.quote(definition.extension) +
                                  (definition.schema.empty() ? "" : " SCHEMA " + connection_.quote(definition.schema)) +
                                  " CASCADE";
    std::string statement = unless_present("to_regtype(" + connection_.text_literal(definition.name) + ")",
                                           definition.statement.empty() ? extension : definition.statement);
    if (std::ranges::count(statements, statement) == 0) statements.push_back(std::move(statement));
  }
}

std::vector<std::string> PostgresSchema::statements(const Table& table, const SchemaChange& change) {
  const std::string name = connection_.quote_table(table.name);
  const Column& column = change.column;
  std::vector<std::string> statements;
  switch (change.action) {
    case SchemaChange::Action::CreateTable:
      add_schema(table.name.schema, statements);
      for (const Column& each : table.columns) add_types(each.type, statements);
      statements.push_back(fmt::format("CREATE TABLE {} ({})", name,
                                       sql::joined(table.columns, ", ", [&](auto& c) { return column_sql(c); })));
      break;
    case SchemaChange::Action::AddColumn:
      add_types(column.type, statements);
      statements.push_back(fmt::format("ALTER TABLE {} ADD COLUMN {}", name, column_sql(column)));
      break;
    case SchemaChange::Action::WidenColumn:
      add_types(column.type, statements);
      // Through text, because a direct cast may round or may not exist.
      statements.push_back(fmt::format(
          "ALTER TABLE {0} ALTER COLUMN {1} TYPE {2} USING {1}{3}::text::{4}", name, connection_.quote(column.name),
          type_sql(column.type), change.before.type.kind == Kind::Boolean ? "::integer" : "", column.type.native));
      break;
    case SchemaChange::Action::AddIndex: {
      const Index& index = change.index;
      const std::string columns = connection_.quote_all(index.columns);
      statements.push_back(
          index.primary ? fmt::format("ALTER TABLE {} ADD PRIMARY KEY ({})", name, columns)
                        : fmt::format("CREATE INDEX {} ON {} ({})", connection_.quote(index.name), name, columns));
      break;
    }
  }
  return statements;
}

void PostgresSchema::apply(const std::string& statement) {
  connection_.transact([&] { sql::in_savepoint(connection_, [&] { connection_.execute(statement); }); });
}

}  // namespace syncline::postgres
