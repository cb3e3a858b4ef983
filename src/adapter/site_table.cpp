#include "adapter/site_table.h"

#include <fmt/core.h>

#include "data/temporal.h"
#include "data/type_names.h"
#include "publish/layout.h"
#include "sync/guard.h"

namespace syncline::adapter {
namespace {

using records::Cell;
using records::Form;
using Bytes = std::optional<std::string>;

Bytes bytes_of(const Value& value) { return value.is_null() ? Bytes() : Bytes(value.bytes()); }
Value blob_of(const Bytes& bytes) { return bytes ? Value::of_blob(*bytes) : Value(); }
Packed packed(const Bytes& bytes) { return bytes ? Packed(*bytes) : Packed(); }

Type type_to_read(const Column& column, const Structure::Field& field) {
  if (column.type.kind == Kind::Any && field.type) return *field.type;
  return plain_type(column.type.kind == Kind::Array ? Type::of(Kind::Text) : column.type);
}

}  // namespace

SiteTable::SiteTable(Adapter& adapter, const std::vector<Structure>& structures, PublishedTable published,
                     Cancellation& cancellation)
    : adapter_(adapter),
      store_(adapter.store()),
      published_(std::move(published)),
      courier_(adapter, structures, published_.table, cancellation),
      ledger_(adapter.ledger(courier_.structure().name)) {
  for (const Column& column : published_.table.columns) {
    const std::optional<size_t>& field = courier_.fields()[readers_.size()];
    std::optional<ColumnReader>& reader = readers_.emplace_back();
    if (!field) continue;
    const Type type = type_to_read(column, courier_.structure().fields[*field]);
    reader.emplace(ColumnReader{records::CellReader({type}), Conversion(type, column.type)});
  }
  const std::vector<size_t>& key = courier_.key();
  makes_keys_ = std::ranges::any_of(key, [&](size_t cell) { return !readers_[cell]; });
  const Kind kind = published_.table.columns[key[0]].type.kind;
  if (makes_keys_ && published_.direction != Direction::Down &&
      (key.size() > 1 || (kind != Kind::Integer && kind != Kind::Uuid && kind != Kind::Text))) {
    throw Error(ErrorKind::Usage, fmt::format("a new record of {} would have no key", courier_.structure().name),
                "Give the structure a field for each column of the key, or the table a key of one integer or UUID.");
  }
}

std::uint64_t SiteTable::agreed_rows() const {
  return store_
      .number("SELECT count(*) FROM site_rows WHERE structure = ? AND iif(is_due, wanted, agreed) IS NOT NULL",
              {ledger_.number()})
      .value_or(0);
}

std::optional<SiteTable::Kept> SiteTable::find(std::string_view key) const {
  std::optional<Kept> found;
  store_.run(
      "SELECT packed_key, agreed, modified, batch, is_due, wanted, unsent, is_unfit FROM site_rows WHERE structure = ? "
      "AND "
      "row_key = ?",
      {ledger_.number(), key}, [&](Row row) {
        found = {std::string(row[0].bytes()), bytes_of(row[1]), bytes_of(row[2]).value_or(""), row[3].integer(),
                 row[4].integer() != 0,       bytes_of(row[5])};
        if (!row[6].is_null()) found->unsent = nlohmann::json::parse(row[6].bytes());
        found->is_unfit = row[7].integer() != 0;
      });
  return found;
}

void SiteTable::keep(std::string_view key, const Kept& row) {
  const std::string unsent = row.unsent.empty() ? "" : json_text(row.unsent);
  store_.run("REPLACE INTO site_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?)",
             {ledger_.number(), key, Value::of_blob(row.packed_key), blob_of(row.agreed), row.modified, row.batch,
              std::int64_t{row.is_due ? 1 : 0}, row.is_due ? blob_of(row.wanted) : Value(),
              unsent.empty() ? Value() : Value::of_text(unsent), std::int64_t{row.is_unfit ? 1 : 0}});
}

void SiteTable::see(std::string_view key) {
  if (sweeps_) store_.run("INSERT OR IGNORE INTO seen VALUES (?)", {key});
}

void SiteTable::begin_sweep() {
  store_.run("DELETE FROM seen");
  sweeps_ = true;
  added_ = 0;
}

void SiteTable::each_unseen(const std::function<void(const std::string&)>& visit) {
  sweeps_ = false;
  for (std::string first;;) {
    std::vector<std::string> keys;
    store_.run(
        "SELECT row_key FROM site_rows WHERE structure = ? AND row_key >= ? AND (agreed IS NOT NULL OR wanted IS NOT "
        "NULL) "
        "AND row_key NOT IN (SELECT row_key FROM seen) ORDER BY row_key LIMIT 1000",
        {ledger_.number(), first}, [&](Row row) { keys.emplace_back(row[0].bytes()); });
    std::ranges::for_each(keys, visit);
    if (keys.empty()) return;
    first = keys.back() + '\0';
  }
}

std::optional<std::string> SiteTable::key_of(std::string_view id) const {
  return courier_.structure().assigns_ids ? ledger_.key_of(id) : std::string(id);
}

std::string SiteTable::read_record(std::span<const Cell> record, std::vector<Value>& row, Arena& arena) {
  std::string unfit;
  for (size_t column = 0; column < row.size(); ++column) {
    std::optional<ColumnReader>& reader = readers_[column];
    if (!reader) continue;
    Cell cell = record[courier_.fields()[column].value_or(0)];
    const char* cause = nullptr;
    if (const std::optional<Ledger>& parent = courier_.parent(column); parent && cell.form() > Form::Null) {
      const std::optional<std::string> key = parent->key_of(cell.text());
      if (!key) cause = "it refers to a record that is not known";
      cell = {Form::String, arena.keep(key.value_or(""))};
    }
    std::optional<Value> value = reader->cells.read(cell, arena);
    if (cause == nullptr) cause = value ? reader->conversion.apply(*value, arena) : "it is not of the column's type";
    if (cause == nullptr && value) row[column] = *value;
    if (cause != nullptr && unfit.empty())
      unfit = fmt::format("column {}: {}", published_.table.columns[column].name, cause);
  }
  return unfit;
}

Bytes SiteTable::shown_part(const Kept& kept) const {
  if (!kept.agreed || kept.unsent.empty()) return kept.agreed;
  const std::vector<Column>& columns = published_.table.columns;
  std::vector<Value> row = unpack(*kept.agreed, columns.size());
  for (size_t i = 0; i < row.size(); ++i) {
    if (readers_[i] && kept.unsent.contains(columns[i].name)) row[i] = {};
  }
  Arena arena;
  return Bytes(pack(row, arena));
}

void SiteTable::drop_unsent(Kept& kept, bool also_read_only) const {
  for (size_t i = 0; i < readers_.size(); ++i) {
    if (also_read_only ? readers_[i].has_value() : courier_.writes(i))
      kept.unsent.erase(published_.table.columns[i].name);
  }
}

std::set<std::string> SiteTable::unsent_after_delivery(const Kept& kept) const {
  std::set<std::string> unsent;
  if (!kept.wanted) return unsent;
  const std::vector<Column>& columns = published_.table.columns;
  const std::vector<Value> wanted = unpack(*kept.wanted, columns.size());
  const std::vector<Value> agreed =
      kept.agreed ? unpack(*kept.agreed, columns.size()) : std::vector<Value>(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    const std::optional<size_t>& field = courier_.fields()[i];
    if (wanted[i].is_null() || std::ranges::count(courier_.key(), i) > 0 ||
        (field && field == courier_.structure().modified))
      continue;
    if (is_same_value(wanted[i], agreed[i]) ? kept.unsent.contains(columns[i].name) : !courier_.writes(i))
      unsent.insert(columns[i].name);
  }
  return unsent;
}

void SiteTable::take_deletion(const std::string& key, const Collecting& collecting) {
  std::optional<Kept> kept = find(key);
  if (!kept || !kept->agreed) return;
  ledger_.unpair(key);
  if (!kept->is_due || kept->wanted) {
    collecting.take({kept->packed_key, packed(kept->agreed), std::nullopt, temporal::now(),
                     Item::kTouched | (kept->is_due ? Item::kWantsEcho : 0)});
  }
  keep(key, {.packed_key = kept->packed_key, .batch = collecting.batch});
}

void SiteTable::take_record(std::span<const Cell> record, const Collecting& collecting) {
  const Structure& structure = courier_.structure();
  const std::vector<Column>& columns = published_.table.columns;
  const std::string_view id = record[structure.id].text();
  const std::optional<std::string> former_key = key_of(id);
  std::optional<Kept> former = former_key ? find(*former_key) : std::nullopt;
  Arena arena;
  // What has no field stays as it is agreed, or gets its default.
  const Packed base = former && former->agreed ? packed(former->agreed) : Relayout({}, columns).apply("", arena);
  std::vector<Value> row = unpack(base.value_or(""), columns.size());
  const std::string unfit = read_record(record, row, arena);
  const bool has_made_key = makes_keys_ && !(former && former->agreed);
  if (has_made_key) row[courier_.key()[0]] = former ? unpack(former->packed_key, 1)[0] : collecting.new_key(arena);
  const std::string key = courier_.key_text(row);
  if (former_key && key != former_key && structure.assigns_ids) take_deletion(*former_key, collecting);
  Kept kept =
      (key == former_key ? former : find(key)).value_or(Kept{std::string(pack_cells(row, courier_.key(), arena))});
  if (structure.assigns_ids && key != former_key) ledger_.pair(key, id);
  see(key);
  const std::string_view after = pack(row, arena);
  const std::string was_modified =
      std::exchange(kept.modified, structure.modified ? record[*structure.modified].text() : "");
  const std::optional<std::int64_t> modified = modified_in(structure, record);
  const Bytes shown = shown_part(kept);
  Item item{kept.packed_key, packed(shown), after, modified ? *modified - adapter_.skew() : temporal::now(),
            Item::kTouched};
  if (kept.is_due) item.flags |= Item::kWantsEcho;
  // The publisher's application knows nothing of our remainder, so a row with that key may be another.
  if (has_made_key && !columns[courier_.key()[0]].counts()) item.flags |= Item::kRecovered;
  const bool was_unfit = std::exchange(kept.is_unfit, !unfit.empty());
  if (!unfit.empty()) {
    Json described = Json::object();
    for (size_t i = 0; i < record.size(); ++i)
      described[structure.fields[i].name] = record[i].form() > Form::Null ? Json(record[i].text()) : Json();
    item = {item.key,
            item.before,
            std::nullopt,
            item.time,
            Item::kTouched | Item::kUnfit,
            arena.keep(unfit + '\n' + json_text(described))};
    collecting.take(item);
    kept.is_due = false;
  } else if (kept.is_due && kept.wanted == after) {  // it was written just before a crash
    std::tie(kept.agreed, kept.is_due) = std::pair(Bytes(after), false);
  } else if (shown != after || was_unfit) {
    if (shown != kept.agreed) item.flags |= Item::kWantsEcho;
    collecting.take(item);
    std::tie(kept.agreed, kept.is_due, kept.batch) = std::tuple(Bytes(after), false, collecting.batch);
    drop_unsent(kept, true);
  } else if (Kept rest = kept; drop_unsent(rest, false), rest.unsent != kept.unsent) {  // a field has come for them
    if (!std::exchange(kept.is_due, true)) kept.wanted = kept.agreed;
    kept.agreed = shown;
    drop_unsent(kept, true);
  } else if (was_modified == kept.modified) {
    return;
  }
  keep(key, kept);
}

void SiteTable::collect(const Pull& pull, const Collecting& collecting) {
  const std::uint64_t before = pull.is_whole() ? agreed_rows() : 0;
  std::uint64_t records = 0;
  // First what is there, since a record that has come back is not deleted.
  begin_sweep();
  pull.scan([&](records::Records& page) {
    for (size_t i = 0; page.remarks.empty() && i < page.entries.size(); ++i, ++records)
      take_record(page[i], collecting);
  });
  if (!pull.is_whole()) {
    sweeps_ = false;
    pull.scan([&](records::Records& page) {
      for (size_t i = 0; i < page.remarks.size(); ++i) {
        const std::optional<std::string> key = key_of(page[i][courier_.structure().id].text());
        if (key && !store_.number("SELECT 1 FROM seen WHERE row_key = ?", {*key})) take_deletion(*key, collecting);
      }
    });
    return;
  }
  each_unseen([&](const std::string& key) { take_deletion(key, collecting); });
  const std::uint64_t gone = before - std::min(before, agreed_rows());
  if (records == 0 && gone > 0 && !collecting.max_delete)
    throw Error(ErrorKind::Held, "the adapter gives no record of " + courier_.structure().name,
                "If that is right, give --max-delete 100%.");
  guard_table(published_.table.name, collecting.max_delete, before, gone, 0);
}

void SiteTable::collect_refusals(const std::function<void(const Item&)>& take) {
  store_.run(
      "SELECT packed_key, agreed, wanted, refusal FROM site_rows WHERE structure = ? AND is_due AND refusal IS NOT "
      "NULL",
      {ledger_.number()}, [&](Row row) {
        take({row[0].bytes(), row[1].is_null() ? Packed() : row[1].bytes(),
              row[2].is_null() ? Packed() : row[2].bytes(), temporal::now(), Item::kRefused, row[3].bytes()});
      });
  store_.run(
      "UPDATE site_rows SET is_due = 0, wanted = NULL, refusal = NULL WHERE structure = ? AND is_due AND refusal IS "
      "NOT NULL",
      {ledger_.number()});
}

void SiteTable::accept(const Item& item, std::int64_t imported_batch, Counts& counts) {
  std::vector<Value> row(published_.table.columns.size());
  const std::vector<Value> cells = unpack(item.key, courier_.key().size());
  for (size_t i = 0; i < cells.size(); ++i) row[courier_.key()[i]] = cells[i];
  const std::string key = courier_.key_text(row);
  see(key);
  Kept kept = find(key).value_or(Kept{std::string(item.key)});
  if (item.has(Item::kWithheld) || kept.batch > imported_batch ||
      packed(kept.is_due ? kept.wanted : kept.agreed) == item.after)
    return;
  std::uint64_t& written = kept.agreed ? counts.updated : counts.inserted;
  ++(item.after ? written : counts.deleted);
  added_ += item.after && !kept.agreed ? 1 : 0;
  kept.wanted = Bytes(item.after);
  kept.is_due = kept.wanted != kept.agreed;
  keep(key, kept);
}

void SiteTable::end_sweep(const Offer& offer, Counts& counts) {
  const std::uint64_t before = agreed_rows() - added_;
  const std::uint64_t added = added_;
  const std::uint64_t deleted = counts.deleted;
  each_unseen([&](const std::string& key) {
    if (const std::optional<Kept> kept = find(key)) accept({.key = kept->packed_key}, offer.imported.serial, counts);
  });
  guard_table(published_.table.name, offer.max_delete, before, counts.deleted - deleted, added);
}

bool SiteTable::deliver(bool deletes) {
  constexpr size_t kBatchBytes = size_t{4} << 20U;
  const size_t width = published_.table.columns.size();
  bool has_news = false;
  for (std::string first;;) {
    std::vector<std::string> keys;
    std::int64_t bytes = 0;
    store_.run(
        "SELECT row_key, coalesce(length(wanted), 0) FROM site_rows WHERE structure = ? AND is_due AND row_key >= ? "
        "AND refusal IS NULL AND (wanted IS NULL) = ? ORDER BY row_key LIMIT 1000",
        {ledger_.number(), first, std::int64_t{deletes ? 1 : 0}}, [&](Row row) {
          if (std::cmp_less(std::exchange(bytes, bytes + row[1].integer()), kBatchBytes))
            keys.emplace_back(row[0].bytes());
        });
    if (keys.empty()) return has_news;
    first = keys.back() + '\0';
    std::deque<Kept> rows;
    std::deque<std::vector<Value>> values;
    const auto row_of = [&](const Bytes& row) { return row ? Row(values.emplace_back(unpack(*row, width))) : Row(); };
    std::vector<Courier::Change> changes;
    for (const std::string& key : keys) {
      const Kept& kept = rows.emplace_back(find(key).value_or(Kept()));
      changes.push_back({.before = row_of(kept.agreed), .after = row_of(kept.wanted), .if_modified = kept.modified});
    }
    const std::vector<Courier::Receipt> receipts = courier_.send(changes);
    store_.transaction([&] {
      courier_.note_creations();
      for (size_t i = 0; i < keys.size(); ++i) {
        const std::string& code = receipts[i].code;
        has_news = has_news || !code.empty();
        if (code.empty())
          keep(keys[i], {rows[i].packed_key,
                         rows[i].wanted,
                         rows[i].modified,
                         rows[i].batch,
                         false,
                         {},
                         unsent_after_delivery(rows[i])});
        // After these three, the next read shows what has happened there.
        const bool is_raced =
            published_.direction != Direction::Down && (code == "changed" || code == "missing" || code == "exists");
        if (!code.empty() && !is_raced)
          store_.run("UPDATE site_rows SET refusal = ? WHERE structure = ? AND row_key = ?",
                     {receipts[i].message, ledger_.number(), keys[i]});
      }
    });
  }
}

// A record that has changed there meanwhile is read first, and its turn comes again.
void SiteTable::mend_references() {
  if (ledger_.note(kHasStaleReferences).empty()) return;
  bool is_mended = true;
  std::deque<std::vector<Value>> rows;
  std::deque<Kept> kept;
  std::vector<Courier::Change> changes;
  const auto send = [&] {
    for (const Courier::Receipt& receipt : courier_.send(changes)) is_mended = is_mended && receipt.code != "changed";
    changes.clear();
    rows.clear();
    kept.clear();
  };
  begin_sweep();
  each_unseen([&](const std::string& key) {
    const Kept& row = kept.emplace_back(find(key).value_or(Kept()));
    if (!row.agreed) return;
    const Row after = rows.emplace_back(unpack(*row.agreed, published_.table.columns.size()));
    std::vector<Value>& before = rows.emplace_back(after.begin(), after.end());
    for (size_t column = 0; column < before.size(); ++column) {
      if (courier_.parent(column)) before[column] = {};
    }
    changes.push_back({.before = before, .after = after, .if_modified = row.modified});
    if (changes.size() == 1000) send();
  });
  send();
  if (is_mended) ledger_.set_note(kHasStaleReferences, "");
}

void SiteTable::relayout(const Layout& former) {
  Relayout change(former, published_.table.columns);
  begin_sweep();
  each_unseen([&](const std::string& key) {
    Arena arena;
    Kept kept = find(key).value_or(Kept());
    kept.agreed = Bytes(change.apply(packed(kept.agreed), arena));
    kept.wanted = Bytes(change.apply(packed(kept.wanted), arena));
    keep(key, kept);
  });
}

void SiteTable::forget() {
  store_.run(
      "UPDATE site_rows SET agreed = NULL, is_due = 0, wanted = NULL, refusal = NULL, batch = 0 WHERE structure = ?",
      {ledger_.number()});
}

}  // namespace syncline::adapter
