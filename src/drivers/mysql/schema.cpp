#include "drivers/mysql/schema.h"

#include <fmt/format.h>

#include <clocale>
#include <cwctype>

#include "base/error.h"
#include "base/strings.h"
#include "drivers/mysql/types.h"
#include "drivers/mysql/views.h"
#include "drivers/sql/clauses.h"
#include "drivers/sql/definitions.h"

namespace syncline::mysql {

using Action = SchemaChange::Action;

std::string column_sql(const Connection& connection, const Column& column) {
  const Type& type = column.type;
  std::string sql = fmt::format("{} {}{} {}", connection.quote(column.name), type.native,
                                type.collation.empty() ? "" : " COLLATE " + connection.quote(type.collation),
                                column.nullable ? "NULL" : "NOT NULL");
  if (column.counts()) return sql + " AUTO_INCREMENT";
  if (const std::string& value = column.fallback.native; !value.empty()) {
    const bool simple = column.fallback.form == Default::Form::Literal
                            ? !is_large_object(type)
                            : column.fallback.form == Default::Form::Now && type.kind != Kind::Date;
    sql += simple ? " DEFAULT " + value : " DEFAULT (" + value + ")";
  }
  return column.self_updating ? fmt::format("{} ON UPDATE CURRENT_TIMESTAMP({})", sql, type.precision) : sql;
}

std::optional<std::string> MysqlSchema::name_key(NameUse use, std::string_view name) const {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (name.empty() || trimmed(name.substr(name.size() - 1)).empty() || character_count(name) > 64) return std::nullopt;
  std::string folded;
  size_t file_name_bytes = 0;
  for (size_t i = 0; i < name.size();) {
    const auto lead = static_cast<unsigned char>(name[i++]);
    if (lead >= 0xF0) return std::nullopt;  // names are utf8mb3
    wint_t code = lead < 0x80 ? lead : lead & (lead < 0xE0 ? 0x1FU : 0x0FU);
    for (; i < name.size() && !starts_character(name[i]); ++i)
      code = code * 64 + (static_cast<unsigned char>(name[i]) & 0x3FU);
    file_name_bytes += lead < 0x80 && (std::isalnum(lead) != 0 || lead == '_') ? 1 : 5;
    folded += fmt::format("{:x} ", towlower_l(code, unicode));
  }
  if (use == NameUse::Table && file_name_bytes > 245) return std::nullopt;
  if (use == NameUse::Index && lowercase(name) == "primary") return std::nullopt;
  return use == NameUse::Table && !connection_.facts().folds_table_names ? std::string(name) : folded;
}

std::string MysqlSchema::index_columns(const Table& table, const Index& index) const {
  const std::int64_t share = share_of_key(table, index);
  return sql::joined(index.columns, ", ", [&](const std::string& name) {
    const Type& type = table.column(name)->type;
    if (stored_bytes(type) <= share) return connection_.quote(name);
    if (index.unique) throw Error(ErrorKind::Failed, name + " is too long to be unique");
    const std::int64_t prefix_bytes = std::min<std::int64_t>(share, type.base.starts_with("tiny") ? 255 : 767);
    return fmt::format("{}({})", connection_.quote(name), prefix_bytes / bytes_per_character(type));
  });
}

std::string MysqlSchema::alteration(const Table& table, const SchemaChange& change) const {
  const Index& index = change.index;
  switch (change.action) {
    case Action::AddColumn: return "ADD COLUMN " + column_sql(connection_, change.column);
    case Action::ChangeColumn: {
      std::string parts = "MODIFY COLUMN " + column_sql(connection_, change.column);
      // An index on a column that becomes a large object needs a prefix length.
      for (const Index& each : table.indexes) {
        if (each.unique || !is_large_object(change.column.type) || is_large_object(change.before.type) ||
            std::ranges::count(each.columns, change.column.name) == 0)
          continue;
        parts += fmt::format(", DROP INDEX {0}, ADD INDEX {0} ({1})", connection_.quote(each.name),
                             index_columns(table, each));
      }
      return parts;
    }
    case Action::AddIndex:
      return fmt::format(
          "ADD {} ({})",
          index.primary ? "PRIMARY KEY" : (index.unique ? "UNIQUE " : "INDEX ") + connection_.quote(index.name),
          index_columns(table, index));
    case Action::DropIndex: return index.primary ? "DROP PRIMARY KEY" : "DROP INDEX " + connection_.quote(index.name);
    case Action::DropForeignKey: return "DROP FOREIGN KEY " + connection_.quote(change.foreign_key.name);
    case Action::AdvanceCounter: return fmt::format("AUTO_INCREMENT = {}", change.column.next_count);
    case Action::AddForeignKey: {
      ForeignKey key = change.foreign_key;
      key.deferrable = key.deferred = false;
      return "ADD " + sql::foreign_key_sql(connection_, key);
    }
    default: return "";
  }
}

// Views and grants go by the table's name, and LIKE copies its indexes and checks. Triggers would be lost,
// and only capture puts its own back.
std::vector<std::string> MysqlSchema::create_shadow(const Table& table, const SchemaChange& change) {
  const sql::TextRows triggers = connection_.query(
      "SELECT TRIGGER_NAME FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = DATABASE() AND "
      "LEFT(TRIGGER_NAME, 10) <> '_syncline_' AND EVENT_OBJECT_TABLE = " +
      connection_.text_literal(table.name.name));
  if (!triggers.empty()) {
    throw Error(ErrorKind::Failed, fmt::format("it must be rebuilt, which would lose its trigger {}", triggers[0][0]),
                "Drop the trigger in the target, run the command again, and create the trigger again.");
  }
  const std::string shadow = connection_.quote_table(change.shadow);
  return {fmt::format("DROP TABLE IF EXISTS {}, {}", shadow, connection_.quote(change.shadow.name + "_old")),
          fmt::format("CREATE TABLE {} LIKE {}", shadow, connection_.quote_table(table.name)),
          fmt::format("ALTER TABLE {} {}", shadow,
                      sql::joined(*change.steps, ", ", [&](auto& step) { return alteration(table, step); }))};
}

std::vector<std::string> MysqlSchema::statements(const Table& table, const SchemaChange& change) {
  const std::string name = connection_.quote_table(table.name);
  switch (change.action) {
    case Action::PrepareTypes: return {};
    case Action::CreateTable: {
      std::string parts =
          sql::joined(table.columns, ", ", [&](auto& column) { return column_sql(connection_, column); });
      if (const Index* key = table.natural_key()) parts += ", PRIMARY KEY (" + index_columns(table, *key) + ")";
      return {
          fmt::format("CREATE TABLE {} ({}) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4", name, parts)};
    }
    case Action::RenameColumn: {
      std::vector<std::string> statements =
          redirect_views(connection_, table.name, change.before.name, change.column.name);
      statements.insert(statements.begin(), sql::common_statement(connection_, table, change));
      return statements;
    }
    case Action::DropColumn:
      if (!redirect_views(connection_, table.name, change.column.name, "").empty())
        throw Error(ErrorKind::Failed, "a view uses it");
      break;
    case Action::CreateShadow: return create_shadow(table, change);
    case Action::LockForSwap:  // a checkpoint is written under the lock too
      return {fmt::format("SET autocommit = 0; LOCK TABLES {} WRITE, {} WRITE, {} WRITE", name,
                          connection_.quote_table(change.shadow), sql::own_table(connection_, "streams"))};
    case Action::SwapShadow: {
      const std::string old = connection_.quote(change.shadow.name + "_old");
      // MariaDB allows no RENAME TABLE under a lock.
      if (change.is_locked) {
        return {
            fmt::format("ALTER TABLE {0} RENAME TO {1}; ALTER TABLE {2} RENAME TO {0}; UNLOCK TABLES;"
                        " SET autocommit = 1; DROP TABLE {1}",
                        name, old, connection_.quote_table(change.shadow))};
      }
      // In one message, so that the server does both even if we die.
      return {fmt::format("RENAME TABLE {0} TO {1}, {2} TO {0}; DROP TABLE {1}", name, old,
                          connection_.quote_table(change.shadow))};
    }
    case Action::AdvanceCounter:  // it keeps ahead of the values by itself
      if (change.column.next_count <= change.before.next_count) return {};
      break;
    default: break;
  }
  const std::string part = alteration(table, change);
  return {part.empty() ? sql::common_statement(connection_, table, change)
                       : fmt::format("ALTER TABLE {} {}", name, part)};
}

std::string MysqlSchema::interleaving_caution(int step, int offset) {
  offset = (offset - 1) % step + 1;
  const sql::TextRow now =
      connection_.query("SELECT @@GLOBAL.auto_increment_increment, @@GLOBAL.auto_increment_offset")[0];
  if (now == sql::TextRow{std::to_string(step), std::to_string(offset)}) return "";
  return fmt::format(
      "auto_increment_increment is {} and auto_increment_offset is {}. Set them to {} and {}, for the server or in the "
      "application's sessions, or generated keys will clash and be parked.",
      now[0], now[1], step, offset);
}

}  // namespace syncline::mysql
