#include "publish/database_site.h"

#include <fmt/format.h>

#include <future>
#include <random>

#include "data/row_codec.h"
#include "net/tunnel.h"
#include "publish/site_parts.h"
#include "publish/site_schema.h"
#include "state/table_record.h"

namespace syncline {
namespace {

class DatabaseSite final : public Site {
 public:
  DatabaseSite(const Address& address, bool may_be_new, const Environment& environment, size_t memory_bytes)
      : environment_(environment),
        memory_bytes_(memory_bytes),
        way_(address, environment.cancellation),
        target_(environment.drivers.open_target(way_.address(), environment.cancellation)),
        store_(*target_) {
    if (!may_be_new) open_source();
  }

  SiteStatus status() override {
    if (identity_ && *identity_ != target_->identity().database)
      throw Error(ErrorKind::Transient, "its file was replaced");
    staged_.reset();
    store_.load();
    const SiteState& state = store_.state;
    return {state.subscriber_id,
            store_.name,
            !state.database.empty() && state.database != target_->identity().database,
            state.applied,
            state.acknowledged,
            state.unsent,
            store_.service_lock};
  }

  std::vector<std::string> define(const SiteDefinition& definition) override {
    store_.install();
    open_source();
    if (store_.state.subscriber_id != definition.subscriber_id) take_identity(definition);
    if (!definition.rebuilds && changes_columns(definition)) collect_under_old_columns();
    definition_ = definition;
    std::vector<std::string> notes = redefine();
    definition_.rebuilds = false;
    is_defined_ = true;
    return notes;
  }

  Collected collect(const Collection& collection) override {
    if (!staged_ && watcher().is_stale()) redefine();
    purge(collect_changes(parts(), collection));
    Collected collected{.unsent = store_.state.unsent};
    for (const SiteTableState& state : store_.state.tables) {
      if (state.published && !state.loaded) collected.unloaded.push_back(state.name);
      if (state.published) collected.rows[state.name] = state.rows;
    }
    return collected;
  }

  std::uint64_t count_unsent() override {
    std::uint64_t rows = 0;
    if (store_.state.tables.empty()) return rows;
    for (const Mark& batch : store_.state.unsent) {
      store_.read({.serial = batch.serial}, [&](size_t, size_t, std::string_view bytes) {
        rows += std::ranges::count_if(items_in(bytes), [](const Item& item) { return !item.has(Item::kRefused); });
      });
    }
    open_source();
    watcher();
    Watcher onlooker(*source_, "subscriber", environment_);
    onlooker.look([this](const Table& table) { return is_captured(table); });
    const Watcher::View view(onlooker, false);
    for (const auto& [name, watched] : onlooker.watched()) {
      KeyFold keys(watched.watch.key.size(), memory_bytes_);
      onlooker.read_entries(watched, store_.state.position, [&](Row key, std::int64_t /*time*/, int origin) {
        if (origin == 0) keys.add(key);
      });
      keys.drain(8192, [&](Rows some, std::span<const Trace> /*traces*/) { rows += some.size(); });
    }
    return rows;
  }

  std::optional<std::vector<JournalPart>> journal(std::int64_t batch_serial, std::int64_t export_serial) override {
    if (batch_serial < store_.state.pruned_batch || export_serial < store_.state.pruned_export) return std::nullopt;
    std::vector<JournalPart> parts = store_.parts(batch_serial, export_serial);
    if (std::ranges::any_of(store_.state.tables,
                            [&](const SiteTableState& state) { return state.loaded_by > export_serial; }))
      parts.push_back({true, export_serial + 1, store_.state.ordinal + 1, true});
    return parts;
  }

  void fetch(const JournalPart& part, const std::function<void(const Piece&)>& take) override {
    if (part.is_first_load) {
      for (SiteTable& table : tables_) {
        if (store_.state.tables[table.number].loaded_by >= part.serial) fetch_agreed(table, take);
      }
      return;
    }
    store_.read(part, [&](size_t number, size_t layout, std::string_view bytes) {
      const SiteTableState& state = store_.state.tables.at(number);
      const auto table = std::ranges::find(tables_, number, &SiteTable::number);
      const bool as_is = !is_defined_ || (table != tables_.end() && layout + 1 == state.layouts.size());
      take({state.name, as_is ? std::string(bytes)
                              : relaid(bytes, state.layouts.at(layout),
                                       table == tables_.end() ? nullptr : &table->relayout(layout))});
    });
  }

  void acknowledge(const Mark& batch) override {
    SiteState& state = store_.state;
    if (std::ranges::count(state.unsent, batch) == 0) return;
    store_.update([&] {
      std::erase_if(state.unsent, [&](const Mark& each) { return each.serial <= batch.serial; });
      state.acknowledged = batch;
      if (is_defined_) store_.prune(definition_.retention_seconds);
    });
  }

  Counts stage(const Mark& export_mark, size_t index, const Piece& piece, bool counted) override {
    Staged& staged = staged_for(export_mark);
    if (index < staged.pieces) return {};
    if (index > staged.pieces++) throw Error(ErrorKind::Transient, "a piece of the export was lost");
    const auto table = std::ranges::find(tables_, piece.table,
                                         [this](const SiteTable& t) { return store_.state.tables[t.number].name; });
    if (table == tables_.end()) throw Error(ErrorKind::Transient, "the export has a table that is not defined");
    const std::vector<Item> items = items_in(piece.items);
    for (const Item& item : items) staged.items.add(table->number, item);
    Counts counts;
    Arena arena;
    const std::vector<Agreed> agreed = counted ? table->read_agreed(items, arena) : std::vector<Agreed>();
    for (size_t i = 0; i < agreed.size(); ++i) {
      if (agreed[i].row == items[i].after || items[i].has(Item::kWithheld)) continue;
      std::uint64_t& written = agreed[i].row ? counts.updated : counts.inserted;
      ++(items[i].after ? written : counts.deleted);
    }
    return counts;
  }

  Applied commit(const Offer& offer) override {
    if (store_.state.applied == offer.mark) return last_applied_;
    Staged& staged = staged_for(offer.mark);
    if (staged.pieces != offer.pieces) throw Error(ErrorKind::Transient, "a piece of the export was lost");
    const bool loads =
        std::ranges::any_of(store_.state.tables, [](const SiteTableState& t) { return t.published && !t.loaded; });
    std::vector<TableName> written;
    for (const SiteTable& table : tables_) {
      if (staged.items.count(table.number) > 0) written.push_back(table.live.table->name);
    }
    watcher().check(written);
    last_applied_ = apply_export(parts(), offer, staged.items);
    staged_.reset();
    if (loads || offer.recovers) {
      last_applied_.notes = redefine();
    } else if (last_applied_.counts.inserted > 0) {
      move_keys_ahead();
    }
    return last_applied_;
  }

  void lock(const std::string& reason) override {
    store_.install();
    store_.update([&] { store_.service_lock = reason; });
  }

  void leave() override {
    if (!store_.load()) return;
    open_source();
    watcher().refresh([](const Table&) { return false; });
    for (size_t number = 0; number < store_.state.tables.size(); ++number)
      SiteTable::agreed_table(*target_, number, true).drop();
    StateStore& records = target_->store();
    const std::vector<StoredRecord> all = load_records(records);
    Transaction transaction(*target_);
    for (const StoredRecord& stored : all) {
      if (stored.record.source_address == kPublisherSource) records.remove_table(stored.record.id());
    }
    if (records.format() != 0 && records.tables().empty()) records.uninstall();
    store_.uninstall();
    transaction.commit();
  }

 private:
  struct Staged {
    Mark mark;
    ItemSpool items;
    size_t pieces = 0;
  };

  void open_source() {
    if (source_) return;
    source_ = environment_.drivers.open_source(way_.address(), environment_.cancellation);
    watcher_ = std::make_unique<Watcher>(*source_, "subscriber", environment_);
    identity_ = target_->identity().database;
  }

  // The way to the source, which a purge may still be using.
  Watcher& watcher() {
    if (purge_.valid()) purge_.get();
    return *watcher_;
  }

  // The publisher has work of its own meanwhile.
  void purge(std::map<Tag, std::string> positions) {
    if (positions.empty()) return;
    purge_ = std::async(target_->leaves_room() ? std::launch::async : std::launch::deferred,
                        [this, positions = std::move(positions)] { watcher_->purge(positions); });
    if (!target_->leaves_room()) purge_.get();
  }

  SiteParts parts() {
    const std::int64_t staging = staged_ ? static_cast<std::int64_t>(hash_64(staged_->mark.token) | 1U) : 0;
    return {*source_, *target_, store_, watcher(), tables_, environment_, memory_bytes_, definition_.retention_seconds,
            staging};
  }

  Staged& staged_for(const Mark& mark) {
    if (!staged_ || staged_->mark != mark)
      staged_.emplace(Staged{mark, ItemSpool(store_.state.tables.size(), memory_bytes_ / 4)});
    return *staged_;
  }

  // Of a copy, the marks and the journal are another subscriber's.
  void take_identity(const SiteDefinition& definition) {
    store_.update([&] {
      SiteState& state = store_.state;
      if (!state.subscriber_id.empty()) {
        store_.erase_journal();
        state.unsent.clear();
        state.acknowledged = state.applied = {};
        state.is_copy = true;
        for (SiteTableState& table : state.tables) table.loaded_by = 0;
      }
      state.subscriber_id = definition.subscriber_id;
      state.database = target_->identity().database;
      store_.name = definition.name;
    });
  }

  [[nodiscard]] bool changes_columns(const SiteDefinition& definition) const {
    const std::string engine = target_->schema().traits().engine;
    return std::ranges::any_of(store_.state.tables, [&](const SiteTableState& state) {
      const auto now =
          std::ranges::find(definition.tables, state.name, [](const PublishedTable& t) { return t.table.name; });
      return state.published && state.loaded && store_.service_lock.empty() &&
             (now == definition.tables.end() || now->direction != state.direction ||
              layout_of(as_published(now->table, engine).columns) != state.layouts.back());
    });
  }

  // Before a change of definition can take a value or a trigger away.
  void collect_under_old_columns() {
    bind([](const SiteTableState& state) {
      std::vector<Column> columns;
      for (const Field& field : state.layouts.back()) columns.push_back(field.column());
      return columns;
    });
    watcher().purge(collect_changes(parts(), {}));
  }

  [[nodiscard]] bool is_captured(const Table& table) const {
    return std::ranges::any_of(store_.state.tables, [&](const SiteTableState& state) {
      return state.local == table.name && state.published && state.loaded && state.direction != Direction::Down;
    });
  }

  void bind(const std::function<std::vector<Column>(const SiteTableState&)>& columns_of) {
    const std::vector<SiteTableState>& states = store_.state.tables;
    tables_.clear();
    watcher().refresh([this](const Table& table) { return is_captured(table); });
    for (const auto& [table, obstacle] : watcher().obstacles())
      throw Error(ErrorKind::Failed,
                  fmt::format("the changes of its table {} cannot be captured: {}", table.display(), obstacle));
    for (const SiteTableState& state : states) {
      const auto ours = std::ranges::find(watcher().tables(), state.local, &Table::name);
      if (!state.published || ours == watcher().tables().end()) continue;
      const SiteTable& table = tables_.emplace_back(*target_, &state - states.data(), state, columns_of(state), *ours);
      const Index* key = ours->natural_key();
      if (key == nullptr || !std::ranges::equal(key->columns, table.live.key_columns(), {}, {}, &Column::name)) {
        throw Error(ErrorKind::Failed,
                    fmt::format("its table {} has another key than the publisher's", state.local.display()),
                    "Give it the same primary key.");
      }
    }
  }

  [[nodiscard]] const PublishedTable& published(const TableName& name) const {
    return *std::ranges::find(definition_.tables, name, [](const PublishedTable& t) { return t.table.name; });
  }

  std::vector<std::string> redefine() {
    std::vector<std::string> notes = define_tables(*target_, store_, definition_, environment_, memory_bytes_);
    const std::string engine = target_->schema().traits().engine;
    bind([&](const SiteTableState& state) { return as_published(published(state.name).table, engine).columns; });
    for (SiteTable& table : tables_) {
      const std::vector<std::string>& sums = published(store_.state.tables[table.number].name).sums;
      for (size_t i = 0; i < table.sums.size(); ++i)
        table.sums[i] = std::ranges::count(sums, table.theirs()[i].name) > 0;
    }
    if (std::string caution = move_keys_ahead(); !caution.empty() && store_.state.applied.serial == 0)
      notes.push_back(std::move(caution));
    return notes;
  }

  std::string move_keys_ahead() {
    std::string caution;
    for (const SiteTable& table : tables_) {
      const PublishedTable& theirs = published(store_.state.tables[table.number].name);
      if (std::ranges::none_of(theirs.table.columns, &Column::counts)) continue;
      std::string said =
          interleave_keys(*target_, *table.live.table, definition_.key_step, definition_.number, theirs.highest_key);
      if (!said.empty()) caution = std::move(said);
    }
    return caution;
  }

  void fetch_agreed(SiteTable& table, const std::function<void(const Piece&)>& take) const {
    Buffer items;
    const auto deliver = [&] {
      take({store_.state.tables[table.number].name, std::string(items.view())});
      items.clear();
    };
    Arena arena;
    table.agreed().read("", [&](Row stored) {
      arena.clear();
      const Packed row = table.decode_agreed(stored, arena).row;
      if (row) put_item(items, {.key = table.key_of(*row, arena), .after = row, .flags = Item::kUnsure});
      if (items.size() > memory_bytes_ / 16) deliver();
    });
    deliver();
  }

  const Environment& environment_;
  size_t memory_bytes_;
  Tunnel way_;
  std::unique_ptr<Target> target_;
  std::unique_ptr<Source> source_;
  std::optional<std::string> identity_;
  std::unique_ptr<Watcher> watcher_;
  SiteStore store_;
  SiteDefinition definition_;
  bool is_defined_ = false;  // until then, items are only counted
  std::deque<SiteTable> tables_;
  std::optional<Staged> staged_;
  Applied last_applied_;
  std::future<void> purge_;
};

}  // namespace

Mark Mark::after(std::int64_t serial) {
  std::random_device random;
  return {serial + 1, fmt::format("{:08x}{:08x}", random(), random())};
}

std::unique_ptr<Site> open_database_site(const Address& address, bool may_be_new, const Environment& environment,
                                         size_t memory_bytes) {
  return std::make_unique<DatabaseSite>(address, may_be_new, environment, memory_bytes);
}

}  // namespace syncline
