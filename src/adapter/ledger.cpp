#include "adapter/ledger.h"

#include "base/strings.h"

namespace syncline::adapter {
namespace {

// A helper call does not say which type the ids have.
Value as_number(const std::string& id) {
  const std::optional<std::int64_t> number = parse_number<std::int64_t>(id);
  return number && std::to_string(*number) == id ? Value::of_integer(*number) : Value();
}

Value or_null(std::optional<std::int64_t> number) { return number ? Value::of_integer(*number) : Value(); }

LocalStore::Visit taking(const Ledger::TakeId& take) {
  return [&take](Row row) { take(row[0].bytes()); };
}

}  // namespace

Value stored_id(const Structure& structure, std::string_view id) {
  const std::optional<std::int64_t> number = structure.has_text_ids ? std::nullopt : parse_number<std::int64_t>(id);
  return number ? Value::of_integer(*number) : Value::of_text(id);
}

Ledger::Ledger(LocalStore& store, const std::string& adapter, const std::string& structure) : store_(store) {
  const auto find = [&] {
    return store.number("SELECT number FROM structures WHERE adapter = ? AND name = ?", {adapter, structure});
  };
  if (!find()) store.run("INSERT OR IGNORE INTO structures (adapter, name) VALUES (?, ?)", {adapter, structure});
  number_ = find().value_or(0);
}

void Ledger::add_known(Value id, std::optional<std::int64_t> modified, std::int64_t now) {
  store_.run(
      "INSERT INTO known_ids VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET modified = ?4 WHERE modified IS NOT ?4",
      {number_, id, now, or_null(modified)});
}

bool Ledger::is_known(const std::string& id) const {
  return store_.number("SELECT 1 FROM known_ids WHERE structure = ? AND id IN (?, ?)", {number_, id, as_number(id)})
      .has_value();
}

Json Ledger::known_ids(std::int64_t known_before, const Json& after, std::int64_t limit) const {
  const std::string text = after.is_null() ? "" : id_text(after);
  const Value first = after.is_string() ? Value::of_text(text) : as_number(text);
  Json ids = Json::array();
  store_.run(
      "SELECT id FROM known_ids WHERE structure = ? AND id > coalesce(?, -1e300) AND first_seen < ? ORDER BY id LIMIT "
      "?",
      {number_, first, known_before, limit},
      [&](Row row) { ids.push_back(row[0].is_integer() ? Json(row[0].integer()) : Json(row[0].bytes())); });
  return ids;
}

void Ledger::each_live(const TakeId& take) const {
  store_.run(
      "SELECT CAST(id AS TEXT) FROM known_ids k WHERE structure = ?1 AND NOT EXISTS "
      "(SELECT 1 FROM deletions WHERE structure = ?1 AND id = CAST(k.id AS TEXT)) ORDER BY k.id",
      {number_}, taking(take));
}

bool Ledger::add_deletion(const std::string& id, std::int64_t time) {
  return store_.run(
             "REPLACE INTO deletions (structure, id, time) "
             "SELECT ?1, ?2, max(?3, coalesce((SELECT time FROM deletions WHERE structure = ?1 AND id = ?2), ?3)) "
             "WHERE NOT EXISTS (SELECT 1 FROM known_ids WHERE structure = ?1 AND id IN (?2, ?4) AND modified > ?3)",
             {number_, id, time, as_number(id)}) > 0;
}

std::uint64_t Ledger::count_live() const {
  return store_
      .number(
          "SELECT count(*) FROM known_ids k WHERE structure = ?1 AND NOT EXISTS "
          "(SELECT 1 FROM deletions WHERE structure = ?1 AND id = CAST(k.id AS TEXT))",
          {number_})
      .value_or(0);
}

void Ledger::sweep(std::int64_t began, std::int64_t time,
                   const std::function<void(const std::function<void(Value)>&)>& each_id) {
  each_id([this](Value id) { store_.run("INSERT OR IGNORE INTO seen_ids VALUES (?)", {id}); });
  store_.run(
      "INSERT OR IGNORE INTO deletions (structure, id, time) SELECT ?1, id, ?2 FROM known_ids "
      "WHERE structure = ?1 AND first_seen < ?3 AND id NOT IN (SELECT id FROM seen_ids)",
      {number_, time, began});
  store_.run("DELETE FROM seen_ids");
}

std::int64_t Ledger::last_serial() const {
  return store_.number("SELECT seq FROM sqlite_sequence WHERE name = 'deletions'").value_or(0);
}

void Ledger::each_deletion(std::int64_t after_serial, std::int64_t last_serial, const TakeId& take) const {
  store_.run("SELECT id FROM deletions WHERE +structure = ? AND serial > ? AND serial <= ?",
             {number_, after_serial, last_serial}, taking(take));
}

void Ledger::each_deleted_after(std::int64_t time, const TakeId& take) const {
  store_.run("SELECT id FROM deletions WHERE structure = ? AND time > ? ORDER BY serial", {number_, time},
             taking(take));
}

void Ledger::note_return(std::string_view id, std::optional<std::int64_t> modified, std::int64_t serial) {
  store_.run("DELETE FROM deletions WHERE structure = ? AND id = ? AND (serial <= ? OR time < ?)",
             {number_, id, serial, or_null(modified)});
}

std::optional<std::string> Ledger::id_of(std::string_view key) const {
  return store_.text("SELECT id FROM pairs WHERE structure = ? AND row_key = ?", {number_, key});
}

std::optional<std::string> Ledger::key_of(std::string_view id) const {
  return store_.text("SELECT row_key FROM pairs WHERE structure = ? AND id = ?", {number_, id});
}

bool Ledger::pair(std::string_view key, std::string_view id) {
  const auto had_another =
      store_.number("SELECT id IS NOT ? FROM pairs WHERE structure = ? AND row_key = ?", {id, number_, key});
  store_.run("REPLACE INTO pairs VALUES (?, ?, ?)", {number_, key, id});
  return had_another == 1;
}

void Ledger::unpair(std::string_view key) {
  store_.run("UPDATE pairs SET id = NULL WHERE structure = ? AND row_key = ?", {number_, key});
}

void Ledger::forget_pairs() {
  store_.run("DELETE FROM pairs WHERE structure = ?", {number_});
  store_.run("DELETE FROM site_rows WHERE structure = ?", {number_});
  set_open_creations("");
}

std::string Ledger::open_creations() const {
  return store_.text("SELECT records FROM creations WHERE structure = ?", {number_}).value_or("");
}

void Ledger::set_open_creations(const std::string& records) {
  records.empty() ? store_.run("DELETE FROM creations WHERE structure = ?", {number_})
                  : store_.run("REPLACE INTO creations VALUES (?, ?)", {number_, records});
}

}  // namespace syncline::adapter
