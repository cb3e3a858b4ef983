#include "drivers/kafka/topic_schema.h"

#include <fmt/format.h>

#include "data/conversion.h"
#include "data/type_names.h"
#include "drivers/kafka/topic_names.h"

namespace syncline::kafka {
namespace {

using Action = SchemaChange::Action;

// A consumer that comes back after a tombstone has gone would keep its row, so tombstones stay for a century.
Properties table_properties() {
  return {{"cleanup.policy", "compact"},
          {"delete.retention.ms", "3155760000000"},
          {"max.message.bytes", std::to_string(2 * kMostMessageBytes)}};
}

std::string describe(const Column& column) { return column.name + " " + column.type.native; }

}  // namespace

SchemaTraits TopicSchema::traits() const {
  return {.engine = "plain",
          .default_schema = kDefaultSchema,
          .stored_in_key_order = true,
          .index_names_per_table = true,
          .picks_buckets = false,
          .only_tells = true};
}

std::optional<std::string> TopicSchema::name_key(NameUse use, std::string_view name) const {
  if (name.empty() || (use == NameUse::Table && name.size() > 80)) return std::nullopt;
  return use == NameUse::Table ? as_topic_part(name) : std::string(name);
}

Type TopicSchema::named_type(const std::string& text) {
  if (const std::optional<Type> type = parse_plain_type(text)) return column_type(*type);
  throw Error(ErrorKind::Usage, "the target does not know the type " + text, "Give one such as text, integer or date.");
}

Table TopicSchema::design(Table wanted) {
  const Index* key = wanted.natural_key();
  for (Column& column : wanted.columns) {
    const bool in_key = key != nullptr && std::ranges::count(key->columns, column.name) > 0;
    column = {.name = column.name, .type = column_type(column.type), .nullable = !in_key};
  }
  return wanted;
}

std::vector<Table> TopicSchema::tables() {
  const std::map<std::string, int> topics = reader_.cluster().topics();
  std::vector<Definition> definitions;
  std::vector<Place> places;
  store_.each("topic/", [&](std::string_view /*topic*/, std::string_view text) {
    Definition definition = Definition::decode(std::string(text));
    if (!topics.contains(definition.topic) || topics.at(definition.topic) < definition.partitions) return;
    std::ranges::move(places_of(definition.topic, definition.partitions), std::back_inserter(places));
    definitions.push_back(std::move(definition));
  });
  const Offsets firsts = reader_.cluster().offsets(places, RD_KAFKA_OFFSET_BEGINNING);
  std::set<std::string> filled;
  for (const auto& [place, end] : reader_.cluster().offsets(places, RD_KAFKA_OFFSET_END)) {
    if (end > firsts.at(place)) filled.insert(place.topic);
  }
  std::vector<Table> tables;
  for (Definition& definition : definitions) {
    if (filled.contains(definition.topic) || !rows_.has_had_rows(definition))
      tables.push_back(std::move(definition.table));
  }
  return tables;
}

Definition TopicSchema::definition(const TableName& table) {
  if (shadows_.contains(table)) return shadows_.at(table);
  const std::string text = store_.get("topic/" + topic_of(choices_.prefix, table));
  if (text.empty()) throw Error(ErrorKind::Usage, "this needs a database as the target");
  return Definition::decode(text);
}

void TopicSchema::save(Definition definition) {
  definition.is_shadow = false;
  store_.put("topic/" + definition.topic, definition.encode());
}

void TopicSchema::create(const Table& table) {
  Definition definition{table, topic_of(choices_.prefix, table.name), 0, choices_.has_schemas};
  definition.partitions =
      store_.producer().client().create_topic(definition.topic, choices_.partitions, table_properties());
  const std::vector<Place> places = places_of(definition.topic, definition.partitions);
  reader_.read(reader_.cluster().offsets(places, RD_KAFKA_OFFSET_BEGINNING), reader_.ends(places).offsets,
               [&](const Reader::Message& /*message*/) {
                 throw Error(ErrorKind::Usage, definition.topic + " has messages that Syncline did not put there",
                             "Choose another prefix, or delete the topic.");
               });
  save(definition);
  rows_.start_empty(definition);
}

// A key with other bytes goes to another partition, where its messages could overtake the old key's.
Definition TopicSchema::make_shadow(const Definition& now, Table table) {
  table.name = now.table.name;
  Definition shadow{std::move(table), now.topic, now.partitions, now.has_schemas, true};
  if (Spelling(shadow, choices_.prefix).key_schema() != Spelling(now, choices_.prefix).key_schema()) {
    throw Error(ErrorKind::Failed, "the keys of its messages would change, and with them their order",
                "Delete the topic " + now.topic + ", and the next run fills it again. Its consumers need --reload.");
  }
  rows_.start_empty(shadow);
  return shadow;
}

void TopicSchema::alter(const TableName& table, const SchemaChange& change) {
  const Definition now = definition(table);
  Definition next = now;
  if (change.action == Action::AddColumn) {
    next.table.columns.push_back(change.column);
    save(next);
    return;
  }
  const bool has_before = change.action == Action::RenameColumn || change.action == Action::ChangeColumn;
  Column& column = *next.table.column(has_before ? change.before.name : change.column.name);
  const Column before = std::exchange(column, change.column);
  for (Index& index : next.table.indexes) std::ranges::replace(index.columns, before.name, column.name);
  const bool only_grows = column.type.kind == Kind::Integer && before.type.kind == Kind::Integer;
  if (change.action == Action::ChangeColumn && only_grows) {
    save(next);
    return;
  }

  const Definition shadow = make_shadow(now, next.table);
  const size_t place = &column - next.table.columns.data();
  Conversion conversion(before.type, column.type);
  rows_.copy(now, shadow, [&](std::span<Value> row, Arena& arena) {
    if (change.action == Action::ClearColumn || conversion.apply(row[place], arena) != nullptr) row[place] = {};
  });
  rows_.replace(now, shadow);
  save(shadow);
}

std::vector<std::string> TopicSchema::statements(const Table& table, const SchemaChange& change) {
  const std::string topic = topic_of(choices_.prefix, table.name);
  const auto announce = [&](const std::string& statement, std::function<void()> work) {
    announced_ = std::move(work);
    return std::vector{statement};
  };
  const auto alteration = [&](const std::string& what) {
    return announce(fmt::format("ALTER TOPIC {} {}", topic, what),
                    [this, name = table.name, change] { alter(name, change); });
  };
  std::vector<std::string> columns;
  std::ranges::transform(table.columns, std::back_inserter(columns), describe);
  switch (change.action) {
    case Action::CreateTable:
      if (table.name.name.starts_with(kOwnPrefix)) throw Error(ErrorKind::Usage, "this needs a database as the target");
      return announce(fmt::format("CREATE TOPIC {} ({})", topic, fmt::join(columns, ", ")),
                      [this, table] { create(table); });
    case Action::AddColumn: return alteration("ADD COLUMN " + describe(change.column));
    case Action::RenameColumn:
      return alteration(fmt::format("RENAME COLUMN {} TO {}", change.before.name, change.column.name));
    case Action::ChangeColumn: return alteration("CHANGE COLUMN " + describe(change.column));
    case Action::ClearColumn: return alteration("CLEAR COLUMN " + change.column.name);
    case Action::CreateShadow:
      return announce(
          fmt::format("REDEFINE TOPIC {} ({})", topic, fmt::join(columns, ", ")),
          [this, table, name = change.shadow] { shadows_[name] = make_shadow(definition(table.name), table); });
    case Action::SwapShadow:
      return announce("RESEND TOPIC " + topic, [this, name = table.name, shadow = change.shadow] {
        rows_.replace(definition(name), shadows_.at(shadow));
        save(shadows_.extract(shadow).mapped());
      });
    case Action::RenameTable: throw Error(ErrorKind::Usage, "a topic cannot be renamed");
    default: return {};
  }
}

void TopicSchema::apply(const std::string& /*statement*/) {
  const bool is_alone = !store_.is_open();
  rows_.begin();
  std::exchange(announced_, nullptr)();
  if (is_alone) rows_.commit();
}

}  // namespace syncline::kafka
