#include "drivers/sql/definitions.h"

#include <fmt/core.h>

#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "data/conversion.h"
#include "data/decimal.h"
#include "drivers/sql/type_name.h"

namespace syncline::sql {

Default parse_default(std::string_view native) {
  static const std::set<std::string_view> clocks = {
      "now", "current_timestamp", "localtimestamp", "transaction_timestamp", "current_date", "curdate"};
  Default fallback{.form = Default::Form::Other, .native = std::string(native)};
  const std::string lower = lowercase(native);
  if (lower.empty() || lower == "null") return {};
  if (clocks.contains(TypeName(lower).words) || lower == "datetime('now')" || lower == "current_timestamp || '+00:00'")
    fallback.form = Default::Form::Now;
  std::string text(native);
  if (native.size() >= 2 && native.starts_with('\'')) {
    text.clear();
    for (size_t i = 1; i + 1 < native.size(); i += native[i] == '\'' ? 2 : 1) text += native[i];
    if (enclosed(text, '\'') != native) return fallback;
  } else if (lower == "true" || lower == "false") {
    text = lower == "true" ? "1" : "0";
  } else if (!Decimal::parse(native)) {
    return fallback;
  }
  return {.form = Default::Form::Literal, .text = text, .native = fallback.native};
}

Default carry_default(const Session& session, const Column& from, const Type& to, const std::string& now) {
  Default fallback = from.fallback;
  if (fallback.form == Default::Form::Counter)
    return to.kind == Kind::Integer ? Default{.form = fallback.form} : Default();
  if (!fallback.native.empty() && from.type.engine == to.engine && from.type.native == to.native) return fallback;
  if (fallback.form == Default::Form::Now && to.is_dated()) return {.form = fallback.form, .native = now};
  const bool written_as_text =
      from.type.kind != Kind::Bytes && from.type.kind != Kind::Array && from.type.kind != Kind::Geometry;
  if (fallback.form != Default::Form::Literal || !written_as_text) return {};
  Arena arena;
  Value value = Value::of_text(fallback.text);
  Type kind = Type::of(from.type.loose ? Kind::Text : from.type.kind);
  if (Conversion(Type::of(Kind::Text), kind).apply(value, arena) != nullptr ||
      Conversion(kind, to).apply(value, arena) != nullptr) {
    return {};
  }
  fallback.native = session.literal(value, to);
  return fallback;
}

std::string foreign_key_sql(const Session& session, const ForeignKey& key) {
  return fmt::format("{}FOREIGN KEY ({}) REFERENCES {} ({}) ON DELETE {} ON UPDATE {}{}{}",
                     key.name.empty() ? "" : "CONSTRAINT " + session.quote(key.name) + " ",
                     session.quote_all(key.columns), session.quote_table(key.parent),
                     session.quote_all(key.parent_columns), key.on_delete, key.on_update,
                     key.deferrable ? " DEFERRABLE" : "", key.deferred ? " INITIALLY DEFERRED" : "");
}

std::string common_statement(const Session& session, const Table& table, const SchemaChange& change) {
  const std::string name = session.quote_table(table.name);
  const std::string column = session.quote(change.column.name);
  switch (change.action) {
    case SchemaChange::Action::RenameColumn:
      return fmt::format("ALTER TABLE {} RENAME COLUMN {} TO {}", name, session.quote(change.before.name), column);
    case SchemaChange::Action::RenameTable:
      return fmt::format("ALTER TABLE {} RENAME TO {}", session.quote_table(change.former), name);
    case SchemaChange::Action::ClearColumn:
      return fmt::format("UPDATE {0} SET {1} = NULL WHERE {1} IS NOT NULL", name, column);
    case SchemaChange::Action::DropTable: return "DROP TABLE IF EXISTS " + name;
    case SchemaChange::Action::DropColumn: return fmt::format("ALTER TABLE {} DROP COLUMN {}", name, column);
    case SchemaChange::Action::AddIndex:
      return fmt::format("CREATE {}INDEX {} ON {} ({})", change.index.unique ? "UNIQUE " : "",
                         session.quote(change.index.name), name, session.quote_all(change.index.columns));
    case SchemaChange::Action::DropIndex:
      return "DROP INDEX " + session.quote_table({table.name.schema, change.index.name});
    case SchemaChange::Action::AddForeignKey:
      return fmt::format("ALTER TABLE {} ADD {}", name, foreign_key_sql(session, change.foreign_key));
    default: throw Error(ErrorKind::Failed, "the target cannot make this change in place");
  }
}

}  // namespace syncline::sql
