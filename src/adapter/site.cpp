#include "adapter/site.h"

#include <fmt/core.h>

#include <ranges>
#include "adapter/ownership.h"
#include "adapter/site_table.h"
#include "data/secret_box.h"
#include "publish/json.h"

namespace syncline::adapter {
namespace {

struct TableState {
  Layout layout;
  std::string cursor;
  std::int64_t last_key = 0;
  bool is_loaded = false;
};

struct SiteState {
  std::string subscriber_id;
  std::string name;
  Mark applied;
  Mark acknowledged;
  std::vector<Mark> unsent;
  std::string service_lock;
  std::map<std::string, TableState> tables;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TableState, layout, cursor, last_key, is_loaded)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SiteState, subscriber_id, name, applied, acknowledged, unsent,
                                                service_lock, tables)

std::string new_uuid() {
  std::string text = random_hex(16);
  text[12] = '4';
  text[16] = "89ab"[text[16] % 4];
  for (const size_t place : {8, 13, 18, 23}) text.insert(place, 1, '-');
  return text;
}

class AdapterSite final : public Site {
 public:
  AdapterSite(Adapter& adapter, Cancellation& cancellation)
      : adapter_(adapter), store_(adapter.store()), cancellation_(cancellation) {}

  SiteStatus status() override {
    load();
    return {state_.subscriber_id, state_.name,        false, state_.applied, state_.acknowledged,
            state_.unsent,        state_.service_lock};
  }

  std::vector<std::string> define(const SiteDefinition& definition) override {
    definition_ = definition;
    structures_ = adapter_.structures(cancellation_);
    std::vector<std::string> notes = bind();
    update([&] {
      if (state_.subscriber_id != definition.subscriber_id) erase();
      std::tie(state_.subscriber_id, state_.name) = std::tie(definition.subscriber_id, definition.name);
      for (SiteTable& table : tables_) {
        claim(table.courier().structure().name);
        TableState& kept = state_of(table);
        const Layout layout = layout_of(table.published().table.columns);
        if (definition.rebuilds) table.forget();
        if (!kept.layout.empty() && kept.layout != layout) table.relayout(kept.layout);
        if (std::exchange(kept.layout, layout) != layout || definition.rebuilds) kept.cursor.clear();
      }
    });
    return notes;
  }

  Collected collect(const Collection& collection) override {
    const std::shared_ptr<void> sync = adapter_.begin_sync();
    if (collection.thorough) refresh_structures();
    // Otherwise a record that was made just before a crash would count as the outside system's own.
    deliver();
    const std::int64_t clock = adapter_.read_clock(cancellation_);
    std::vector<std::pair<SiteTable*, std::unique_ptr<Pull>>> pulls;
    for (SiteTable& table : tables_) {
      const TableState& kept = state_of(table);
      if (table.published().direction == Direction::Down) continue;
      const std::optional<Cursor> since =
          kept.cursor.empty() || collection.recovery ? std::nullopt : Cursor::from(Json::parse(kept.cursor));
      auto pull =
          std::make_unique<Pull>(adapter_, table.courier().structure(), Pull::Request{since, clock}, cancellation_);
      if (!kept.is_loaded && kept.cursor.empty() && !definition_.adopts && !definition_.rebuilds) expect_none(*pull);
      // A key can only be made when the publisher's are known.
      if (kept.is_loaded || !table.makes_keys() || table.published().direction == Direction::Up)
        pulls.emplace_back(&table, std::move(pull));
    }
    update([&] { make_batch(pulls, collection); });
    deliver();
    Collected collected{.unsent = state_.unsent};
    for (SiteTable& table : tables_) {
      if (!state_of(table).is_loaded && table.published().direction != Direction::Up)
        collected.unloaded.push_back(table.published().table.name);
    }
    return collected;
  }

  std::uint64_t count_unsent() override {
    std::uint64_t count = 0;
    store_.run("SELECT items FROM site_batches WHERE adapter = ?", {adapter_.id()},
               [&](Row row) { count += items_in(row[0].bytes()).size(); });
    return count;
  }

  std::optional<std::vector<JournalPart>> journal(std::int64_t /*batch_serial*/,
                                                  std::int64_t /*export_serial*/) override {
    return std::nullopt;
  }

  void fetch(const JournalPart& part, const std::function<void(const Piece&)>& take) override {
    store_.run("SELECT structure, layout, items FROM site_batches WHERE adapter = ? AND serial = ? ORDER BY rowid",
               {adapter_.id(), part.serial}, [&](Row row) {
                 const Layout layout = nlohmann::json::parse(row[1].bytes());
                 const auto table = std::ranges::find(
                     tables_, row[0].bytes(),
                     [](const SiteTable& t) -> std::string_view { return t.courier().structure().name; });
                 const bool is_published = table != tables_.end();
                 take({is_published ? table->published().table.name : TableName{"", std::string(row[0].bytes())},
                       relaid(row[2].bytes(), layout, is_published ? &table->published().table.columns : nullptr)});
               });
  }

  void acknowledge(const Mark& batch) override {
    if (std::ranges::count(state_.unsent, batch) == 0) return;
    update([&] {
      std::erase_if(state_.unsent, [&](const Mark& each) { return each.serial <= batch.serial; });
      state_.acknowledged = batch;
      store_.run("DELETE FROM site_batches WHERE adapter = ? AND serial <= ?", {adapter_.id(), batch.serial});
    });
  }

  Counts stage(const Mark& export_mark, size_t index, const Piece& piece, bool /*counted*/) override {
    if (index == 0 || !staged_ || staged_->mark != export_mark) staged_.emplace(export_mark);
    if (index == staged_->pieces.size()) staged_->pieces.emplace_back(piece.table, staged_->file.add(piece.items));
    return {};
  }

  Applied commit(const Offer& offer) override {
    const std::shared_ptr<void> sync = adapter_.begin_sync();
    if (offer.pieces == 0) staged_.emplace(offer.mark);
    if (!staged_ || staged_->mark != offer.mark || staged_->pieces.size() != offer.pieces)
      throw Error(ErrorKind::Transient, "a piece of the export was lost");
    Applied applied;
    update([&, &staged = *staged_] {
      for (SiteTable& table : tables_) accept(table, staged, offer, applied);
      state_.applied = offer.mark;
      if (offer.recovers) state_.service_lock.clear();
    });
    staged_.reset();
    applied.has_news = deliver() || applied.has_news;
    return applied;
  }

  void lock(const std::string& reason) override {
    update([&] { state_.service_lock = reason; });
  }

  void leave() override {
    store_.transaction([&] {
      erase();
      store_.set("adapter site", adapter_.id(), "");
    });
  }

 private:
  struct Staged {
    explicit Staged(Mark of) : mark(std::move(of)) {}
    Mark mark;
    FrameFile file;
    std::vector<std::pair<TableName, std::uint64_t>> pieces;
  };

  void load() {
    const std::string kept = store_.setting("adapter site", adapter_.id());
    state_ = kept.empty() ? SiteState() : nlohmann::json::parse(kept).get<SiteState>();
  }

  void update(const std::function<void()>& work) {
    try {
      store_.transaction([&] {
        work();
        store_.set("adapter site", adapter_.id(), stored_text(state_));
      });
    } catch (...) {
      load();
      throw;
    }
  }

  // The pairs stay, so that a new subscription finds its records again.
  void erase() {
    store_.run(
        "UPDATE site_rows SET agreed = NULL, is_due = 0, wanted = NULL, refusal = NULL, batch = 0 WHERE structure IN "
        "(SELECT number FROM structures WHERE adapter = ?)",
        {adapter_.id()});
    store_.run("DELETE FROM site_batches WHERE adapter = ?", {adapter_.id()});
    state_ = {};
  }

  TableState& state_of(const SiteTable& table) { return state_.tables[table.courier().structure().name]; }

  void claim(const std::string& structure) {
    Ledger ledger = adapter_.ledger(structure);
    const Owner owner{definition_.publisher, definition_.subscriber_id};
    if (claim_of(ledger, owner) == Claim::Others && !definition_.adopts)
      refuse_others(ledger, structure, "To merge them, remove the subscriber and add it with --adopt.");
    take_over(ledger, owner);
  }

  // Parents come before the structures that refer to them.
  std::vector<std::string> bind() {
    std::vector<std::string> notes;
    std::list<SiteTable> waiting;
    for (const PublishedTable& published : definition_.tables) {
      const Courier& courier = waiting.emplace_back(adapter_, structures_, published, cancellation_).courier();
      for (size_t cell = 0; cell < published.table.columns.size(); ++cell) {
        if (!courier.has_place_for(cell))
          notes.push_back(fmt::format("{}.{} has no field there, so it stays at the publisher",
                                      courier.structure().name, published.table.columns[cell].name));
      }
    }
    const auto is_ready = [&](const SiteTable& table) {
      return std::ranges::none_of(table.courier().structure().fields, [&](const Structure::Field& field) {
        return std::ranges::any_of(waiting, [&](const SiteTable& other) {
          return &other != &table && other.courier().structure().name == field.references;
        });
      });
    };
    for (tables_.clear(); !waiting.empty();) {
      const auto next = std::ranges::find_if(waiting, is_ready);
      tables_.splice(tables_.end(), waiting, next == waiting.end() ? waiting.begin() : next);
    }
    return notes;
  }

  void refresh_structures() {
    std::vector<Structure> now = adapter_.structures(cancellation_);
    if (std::ranges::equal(now, structures_, {}, &Structure::layout, &Structure::layout)) return;
    structures_ = std::move(now);
    bind();
  }

  static void expect_none(const Pull& pull) {
    pull.scan([&](records::Records& /*page*/) {
      throw Error(ErrorKind::Usage, fmt::format("the adapter already has records of {}", pull.structure().name),
                  "To merge them, remove the subscriber and add it with --adopt.");
    });
  }

  bool deliver() {
    bool has_news = false;
    for (SiteTable& table : tables_) has_news = table.deliver(false) || has_news;
    for (SiteTable& table : tables_) table.mend_references();
    for (SiteTable& table : tables_ | std::views::reverse) has_news = table.deliver(true) || has_news;
    return has_news;
  }

  // With this site's remainder, above any key that the publisher is known to have.
  Value new_key(const SiteTable& table, Arena& arena) {
    const Column& column = table.published().table.columns[table.courier().key()[0]];
    if (column.type.kind != Kind::Integer) return Value::of_text(arena.keep(new_uuid()));
    std::int64_t& last = state_of(table).last_key;
    const std::int64_t step = definition_.key_step;
    last = std::max({last, table.published().highest_key, column.next_count - 1});
    last += step - (last - definition_.number % step + step) % step;
    return Value::of_integer(last);
  }

  void make_batch(const std::vector<std::pair<SiteTable*, std::unique_ptr<Pull>>>& pulls,
                  const Collection& collection) {
    const std::int64_t last = std::max(state_.unsent.empty() ? state_.acknowledged.serial : state_.unsent.back().serial,
                                       collection.recovery ? collection.recovery->imported.serial : 0);
    const Mark batch = Mark::after(last);
    bool has_items = false;
    for (SiteTable& table : tables_) {
      Buffer items;
      const auto flush = [&] {
        if (items.size() == 0) return;
        store_.run("INSERT INTO site_batches VALUES (?, ?, ?, ?, ?)",
                   {adapter_.id(), batch.serial, table.courier().structure().name, stored_text(state_of(table).layout),
                    Value::of_blob(items.view())});
        items.clear();
        has_items = true;
      };
      const auto take = [&](const Item& item) {
        put_item(items, item);
        if (items.size() > (size_t{1} << 18U)) flush();
      };
      table.collect_refusals(take);
      for (const auto& [owner, pull] : pulls) {
        if (owner != &table) continue;
        table.collect(*pull,
                      {batch.serial, collection.max_delete, [&](Arena& arena) { return new_key(table, arena); }, take});
        pull->remember();
        state_of(table).cursor = json_text(pull->cursor().json());
      }
      flush();
    }
    if (collection.recovery && std::ranges::count(state_.unsent, collection.recovery->imported) == 0)
      state_.acknowledged = collection.recovery->imported;
    if (has_items) state_.unsent.push_back(batch);
  }

  void accept(SiteTable& table, const Staged& staged, const Offer& offer, Applied& applied) {
    const TableName& name = table.published().table.name;
    const bool is_complete = std::ranges::count(offer.complete, name) > 0;
    TableState& kept = state_of(table);
    if (is_complete) table.begin_sweep();
    for (const auto& [owner, place] : staged.pieces) {
      const std::string bytes = owner == name ? staged.file.read(place) : "";
      for (const Item& item : items_in(bytes)) {
        table.accept(item, offer.imported.serial, applied.counts);
        if (const Value key = unpack(item.key, 1)[0]; key.is_integer())
          kept.last_key = std::max(kept.last_key, key.integer());
      }
    }
    if (!is_complete) return;
    table.end_sweep(offer, applied.counts);
    if (!std::exchange(kept.is_loaded, true) && definition_.adopts) applied.has_news = true;
  }

  static std::string relaid(std::string_view bytes, const Layout& layout, const std::vector<Column>* columns) {
    std::optional<Relayout> change;
    if (columns != nullptr) change.emplace(layout, *columns);
    return syncline::relaid(bytes, layout, change ? &*change : nullptr);
  }

  Adapter& adapter_;
  LocalStore& store_;
  Cancellation& cancellation_;
  SiteState state_;
  SiteDefinition definition_;
  std::vector<Structure> structures_;
  std::list<SiteTable> tables_;
  std::optional<Staged> staged_;
};

}  // namespace

std::unique_ptr<Site> open_site(Adapter& adapter, Cancellation& cancellation) {
  return std::make_unique<AdapterSite>(adapter, cancellation);
}

bool subscribes_with(const Adapter& adapter, const std::string& structure) {
  const std::string kept = adapter.store().setting("adapter site", adapter.id());
  return !kept.empty() && nlohmann::json::parse(kept).get<SiteState>().tables.contains(structure);
}

}  // namespace syncline::adapter
