#include "publish/site_renames.h"

#include <fmt/format.h>

#include "sync/table_target.h"

namespace syncline {
namespace {

void rename_table(Target& target, SiteStore& store, Planner& planner, size_t number, const TableName& name) {
  const TableName from = store.state.tables[number].local;
  Schema& schema = target.schema();
  const auto key = [&](const TableName& each) { return schema.name_key(NameUse::Table, each.name); };
  const bool stays = name.schema == store.state.tables[number].name.schema && key(name) == key(from);
  const TableName to = stays ? from : planner.place(name);
  const std::vector<Table> tables = planner.target_tables();
  const auto has = [&](const TableName& each) { return std::ranges::count(tables, each, &Table::name) > 0; };
  if (!stays && has(from) && has(to)) {
    throw Error(ErrorKind::Failed,
                fmt::format("its table {} is to be renamed {}, and that name is taken", from.display(), to.display()),
                fmt::format("Drop or rename {} at the subscriber.", to.display()));
  }
  if (!stays && has(from)) {
    TableReport report;
    make_change(schema, {.name = to}, {.action = SchemaChange::Action::PrepareTypes}, false, report);
    make_change(schema, {.name = to}, {.action = SchemaChange::Action::RenameTable, .former = from}, false, report);
  }
  store.update([&] {
    StateStore& records = target.store();
    for (const TableRecord* stored : planner.records()) {
      if (stored->source_table == name) records.remove_table(stored->id());
    }
    for (const TableRecord* stored : planner.records()) {
      if (stored->target_table != from) continue;
      TableRecord record = *stored;
      std::tie(record.source_table, record.target_table) = std::tie(name, to);
      const std::string checkpoint = records.streams(stored->id()).at(0).checkpoint;
      records.remove_table(stored->id());
      record.save(records);
      records.add_stream(record.id(), 0, 1);
      records.put_checkpoint(record.id(), 0, checkpoint);
    }
    for (SiteTableState& state : store.state.tables) {
      if (state.name == name) state.name.name += kDropped;
    }
    std::tie(store.state.tables[number].name, store.state.tables[number].local) = std::tie(name, to);
  });
}

}  // namespace

std::vector<std::string> follow_renames(Target& target, SiteStore& store, const SiteDefinition& definition,
                                        Planner& planner) {
  std::vector<std::string> notes;
  const std::vector<SiteTableState>& states = store.state.tables;
  const auto find = [&](const TableName& name) {
    return std::ranges::find_if(states, [&](const SiteTableState& t) { return t.published && t.name == name; });
  };
  for (const PublishedTable& table : definition.tables) {
    for (const TableName& former : table.former_names) {
      if (find(former) == states.end() || find(table.table.name) != states.end()) continue;
      rename_table(target, store, planner, find(former) - states.begin(), table.table.name);
      notes.push_back(fmt::format("{} is now {}", former.display(), table.table.name.display()));
    }
  }
  return notes;
}

}  // namespace syncline
