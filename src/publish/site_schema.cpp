#include "publish/site_schema.h"

#include <fmt/format.h>

#include <deque>

#include "publish/site_renames.h"
#include "publish/site_table.h"
#include "sync/foreign_keys.h"
#include "sync/left_behind.h"
#include "sync/planner.h"
#include "sync/table_target.h"

namespace syncline {
namespace {

using Renames = std::map<std::string, std::string>;

class Definer {
 public:
  Definer(Target& target, SiteStore& store, const SiteDefinition& definition, const Environment& environment,
          size_t memory_bytes)
      : target_(target),
        store_(store),
        definition_(definition),
        options_{.each_table = {{"ddl", {"full"}}},
                 .complete = true,
                 .adopt = definition.adopts || definition.rebuilds,
                 .parallel = 1,
                 .memory_bytes = memory_bytes},
        pacer_(0, environment.cancellation),
        context_{
            options_, Purpose::Sync, environment.cancellation, environment.observer, no_sources_, no_targets_, pacer_,
            1} {}

  std::vector<std::string> run() {
    if (target_.store().format() == 0) target_.store().install(kFormatVersion);
    const Planner::Origin origin{.identity = {.address = kPublisherSource, .database = kPublisherSource},
                                 .check_access = [](const Table&, const std::string&) {},
                                 .find_renames =
                                     [this](const TablePlan& plan, const auto& gone, const auto& added) {
                                       return renames_[plan.source.name] = find_renames(plan, gone, added);
                                     }};
    if (std::ranges::any_of(definition_.tables, [](const PublishedTable& t) { return !t.former_names.empty(); })) {
      Planner before_renames(origin, target_, options_);
      report_.notes = follow_renames(target_, store_, definition_, before_renames);
    }
    Planner planner(origin, target_, options_);
    const KeyPlan keys = plan(planner);
    for (const Reference& reference : keys.drops) {
      make_change(target_.schema(), {.name = reference.child},
                  {.action = SchemaChange::Action::DropForeignKey, .foreign_key = reference.key}, false, report_);
    }
    const std::vector<Table> before = planner.target_tables();
    std::vector<SiteTableState> states = store_.state.tables;
    for (SiteTableState& state : states) state.published = false;
    for (size_t i = 0; i < plans_.size(); ++i)
      for_table(plans_[i].source.name, [&] { make(plans_[i], definition_.tables[i], before, states); });
    keep(states);
    for (const TablePlan& plan : plans_) add_foreign_keys(plan);
    return std::move(report_.notes);
  }

 private:
  template <class Step>
  void for_table(const TableName& name, Step step) {
    try {
      step();
    } catch (const Error& error) {
      const bool is_filled = error.kind() == ErrorKind::Usage && error.hint().starts_with("Take it over");
      throw Error(error.kind(), fmt::format("table {}: {}", name.display(), error.what()),
                  is_filled ? "Empty it, or add the subscriber with --adopt to merge its rows." : error.hint(),
                  error.code());
    }
  }

  KeyPlan plan(Planner& planner) {
    std::vector<Table> tables;
    tables.reserve(definition_.tables.size());
    for (const PublishedTable& published : definition_.tables)
      tables.push_back(as_published(published.table, target_.schema().traits().engine));
    link_key_types(tables);
    for (const Table& table : tables) planner.place(table.name);
    std::vector<TablePlan*> plans;
    for (const Table& table : tables)
      for_table(table.name, [&] { plans.push_back(&plans_.emplace_back(planner.plan(table))); });
    std::vector<const TableRecord*> vanished = planner.records();
    std::erase_if(vanished, [&](const TableRecord* record) {
      return std::ranges::count(tables, record->source_table, &Table::name) > 0;
    });
    KeyPlan keys = plan_foreign_keys(plans, planner.records(), vanished, planner.target_tables(), target_.schema());
    for (TablePlan& plan : plans_) plan.record_changed = plan.record != plan.before;
    return keys;
  }

  // A new column is an old one renamed if most of the sample's values in it are the agreed values of that.
  Renames find_renames(const TablePlan& plan, const std::vector<ColumnRecord>& gone,
                       const std::vector<std::string>& added) {
    const std::vector<SiteTableState>& states = store_.state.tables;
    const auto state = std::ranges::find(states, plan.source.name, &SiteTableState::name);
    if (state == states.end() || !plan.existing) return {};
    std::vector<Column> old;
    for (const Field& field : state->layouts.back()) old.push_back(field.column());
    SiteTable table(target_, state - states.begin(), *state, old, *plan.existing);
    const std::vector<Item> items = items_in(
        std::ranges::find(definition_.tables, plan.source.name, [](const auto& t) { return t.table.name; })->sample);
    Arena arena;
    const std::vector<Agreed> agreed = table.read_agreed(items, arena);
    const std::vector<Value> defaults =
        unpack(Relayout({}, plan.source.columns).apply("", arena).value_or(""), plan.source.columns.size());
    Renames renames;
    std::set<std::string> taken;
    for (const ColumnRecord& former : gone) {
      const size_t from = std::ranges::find(old, former.source, &Column::name) - old.begin();
      double best = 0.5;
      for (const std::string& name : from < old.size() ? added : std::vector<std::string>()) {
        const size_t to = plan.source.column(name) - plan.source.columns.data();
        const double score =
            likeness(items, agreed, {old.size(), from}, {plan.source.columns.size(), to}, defaults[to]) +
            (from == to ? 0.01 : 0);
        if (score > best && !taken.contains(name)) std::tie(best, renames[former.source]) = std::pair(score, name);
      }
      if (renames.contains(former.source)) taken.insert(renames[former.source]);
    }
    return renames;
  }

  // Each place is a row's width and a cell. A value that a new column would have anyway shows nothing.
  static double likeness(const std::vector<Item>& items, const std::vector<Agreed>& agreed,
                         std::pair<size_t, size_t> old, std::pair<size_t, size_t> now, const Value& fallback) {
    double compared = 0;
    double same = 0;
    for (size_t i = 0; i < items.size(); ++i) {
      const Packed& before = agreed[i].row;
      const Packed& after = items[i].after;
      if (!before || !after) continue;
      const Value was = unpack(*before, old.first)[old.second];
      const Value is = unpack(*after, now.first)[now.second];
      if (is_same_value(was, is) && (is.is_null() || is_same_value(is, fallback))) continue;
      ++compared;
      same += is_same_value(was, is) ? 1 : 0;
    }
    return compared == 0 ? 0 : same / compared;
  }

  void make(TablePlan& plan, const PublishedTable& published, const std::vector<Table>& before,
            std::vector<SiteTableState>& states) {
    auto state = std::ranges::find(states, plan.source.name, &SiteTableState::name);
    if (state == states.end()) state = states.insert(state, {.name = plan.source.name});
    const size_t number = state - states.begin();
    const bool is_new = state->layouts.empty() || !plan.existing || definition_.rebuilds;
    const Type& first = plan.source.column(plan.record.key[0])->type;
    const bool has_integer_key =
        plan.record.key.size() == 1 && first.kind == Kind::Integer && !first.loose && !first.unsigned_64;
    const Renames& renames = renames_[plan.source.name];
    const auto rename = [&](std::string& name) { name = renames.contains(name) ? renames.at(name) : name; };
    std::ranges::for_each(state->key, rename);
    if (!is_new && (state->key != plan.record.key || state->has_integer_key != has_integer_key)) {
      throw Error(ErrorKind::Failed, "its key has changed at the publisher",
                  "Run syncline subscriber recover with --rebuild.");
    }
    // First, or a table that is made again would look as if all its rows had been deleted.
    if (is_new) start_afresh(number, *state, has_integer_key, before, states);
    for (Layout& layout : state->layouts) {
      for (Field& field : layout) {
        // A column that comes again is a new one.
        if (plan.source.column(field.name) == nullptr) rename(field.name);
        if (plan.source.column(field.name) == nullptr && !field.name.ends_with(kDropped)) field.name += kDropped;
      }
    }
    if (state->layouts.empty() || state->layouts.back() != layout_of(plan.source.columns))
      state->layouts.push_back(layout_of(plan.source.columns));
    state->key = plan.record.key;
    state->local = plan.target.name;
    state->local_columns = plan.record.target_names(plan.record.source_columns);
    state->direction = published.direction;
    state->published = true;
    // All that an upward table holds is to be sent, and in a rebuild to be saved.
    state->loaded = state->loaded || published.direction == Direction::Up || (definition_.rebuilds && plan.existing);

    plan.has_writers = true;
    TableReport report;
    const bool has_changed = plan.record_changed;
    if (has_changed) list_left_behind(plan, report);
    TableTarget table(context_, target_, plan, report);
    if (table.has_pending_work()) {
      table.complete({});
      table.state().loaded = true;
      table.commit();
    }
    if (!report.statements.empty()) keep(states, number);
    std::ranges::move(plan.notes, std::back_inserter(report.notes));
    for (const std::string& note : has_changed ? report.notes : std::vector<std::string>())
      report_.note(plan.source.name.display() + ": " + note);
  }

  void start_afresh(size_t number, SiteTableState& state, bool has_integer_key, const std::vector<Table>& before,
                    const std::vector<SiteTableState>& states) {
    state.loaded = false;
    state.rows = state.fingerprint = 0;
    state.has_integer_key = has_integer_key;
    if (!state.layouts.empty()) keep(states, number);
    OwnTable agreed = SiteTable::agreed_table(target_, number, has_integer_key);
    if (agreed.is_in(before)) agreed.drop();
    agreed.create();
  }

  // One table's state, or with no number all.
  void keep(const std::vector<SiteTableState>& states, std::optional<size_t> number = {}) {
    std::vector<SiteTableState> now = number ? store_.state.tables : states;
    if (number) {
      for (size_t i = now.size(); i <= *number; ++i) now.push_back(states[i]);
      now[*number] = states[*number];
    }
    if (now != store_.state.tables) store_.update([&] { store_.state.tables = now; });
  }

  void add_foreign_keys(const TablePlan& plan) {
    const auto is_loaded = [&](const TableName& local) {
      return std::ranges::any_of(store_.state.tables,
                                 [&](const SiteTableState& state) { return state.local == local && state.loaded; });
    };
    for (const ForeignKey& key : plan.late_keys) {
      if (!is_loaded(plan.target.name) || !is_loaded(key.parent)) continue;
      TableReport report;
      make_change(target_.schema(), plan.target, {.action = SchemaChange::Action::AddForeignKey, .foreign_key = key},
                  false, report);
      for (const std::string& note : report.notes) report_.note(plan.source.name.display() + ": " + note);
    }
  }

  Target& target_;
  SiteStore& store_;
  const SiteDefinition& definition_;
  const SyncOptions options_;
  Pool<Source> no_sources_{nullptr, 1, {}};
  Pool<Target> no_targets_{nullptr, 1, {}};
  Pacer pacer_;
  const Context context_;
  std::deque<TablePlan> plans_;
  std::map<TableName, Renames> renames_;
  TableReport report_;
};

}  // namespace

Table as_published(Table table, const std::string& engine) {
  for (Column& column : table.columns) {
    if (column.type.kind == Kind::Array && column.type.engine != engine) column.type.kind = Kind::Other;
  }
  return table;
}

std::vector<std::string> define_tables(Target& target, SiteStore& store, const SiteDefinition& definition,
                                       const Environment& environment, size_t memory_bytes) {
  return Definer(target, store, definition, environment, memory_bytes).run();
}

std::string interleave_keys(Target& target, const Table& table, int step, int number, std::int64_t highest) {
  Schema& schema = target.schema();
  std::string caution;
  for (const Column& column : table.columns) {
    if (!column.counts() || table.natural_key() == nullptr || table.natural_key()->columns != std::vector{column.name})
      continue;
    SchemaChange change{.action = SchemaChange::Action::AdvanceCounter,
                        .column = column,
                        .before = column,
                        .step = step,
                        .offset = number};
    change.column.next_count = highest + 1;
    for (const std::string& statement : schema.statements(table, change)) schema.apply(statement);
    caution = schema.interleaving_caution(step, number);
  }
  return caution;
}

}  // namespace syncline
