#include "publish/watcher.h"

#include <fmt/format.h>

#include "data/row_codec.h"
#include "data/temporal.h"
#include "sync/capture_plan.h"
#include "sync/receipts.h"
#include "sync/source_changes.h"

namespace syncline {

std::string lacks_identity(const Table& table) {
  return table.natural_key() != nullptr ? "" : "it has no primary key, and no unique key without NULLs";
}

Error redefined_error() {
  return {ErrorKind::Transient, "a table's definition changed during the cycle", "", "redefined"};
}

Watcher::View::View(Watcher& watcher, bool seals) : source_(watcher.source_) {
  if (seals && !watcher.watched_.empty()) source_.feed()->seal();
  watcher.readers_.reset();
  source_.renew();
}

Watcher::View::~View() {
  try {
    source_.feed()->let_go();
    source_.release();
  } catch (const Error&) {
    return;  // the next use of the connection says so again
  }
}

bool Watcher::is_stale() {
  if (definitions_.empty()) return true;
  if (since_look_.seconds() < 1) return false;
  since_look_ = {};
  return source_.definitions({}) != definitions_;
}

void Watcher::check(const std::vector<TableName>& names) {
  if (names.empty()) return;
  Source::Definitions now = source_.definitions(names);
  const auto lasting = [](const std::string& text) { return text.substr(0, text.find('\n')); };
  if (std::ranges::all_of(names,
                          [&](const TableName& name) { return lasting(now[name]) == lasting(definitions_[name]); }))
    return;
  definitions_.clear();
  throw redefined_error();
}

void Watcher::look(const std::function<bool(const Table&)>& wanted) { survey(wanted, false); }

Reader Watcher::reader_for(const Watched& table) const {
  return {.id = fmt::format("{}-{:012x}", role_, table.tag),
          .tag = table.tag,
          .table = table.watch.table->name,
          .target_address = "its role as a " + role_,
          .target_database = role_,
          .receipt = "#",
          .expires = temporal::kInfinity};
}

// Where another table has taken the name, as after an online schema change, that is what the application uses.
Watcher::Renames Watcher::renames_among(const std::vector<Reader>& readers) const {
  Renames renames;
  for (const Reader& reader : readers) {
    if (reader.target_database != role_ || std::ranges::count(tables_, reader.table, &Table::name) > 0) continue;
    for (const TableName& name : source_.installer()->tables_with(reader.tag)) {
      const auto table = std::ranges::find(tables_, name, &Table::name);
      const auto reads_it = [&](const Reader& other) { return other.target_database == role_ && other.table == name; };
      if (table != tables_.end() && table->base && std::ranges::none_of(readers, reads_it))
        renames[reader.table] = name;
    }
  }
  return renames;
}

std::vector<Reader> Watcher::read_catalogue(const OnRenames& on_renames) {
  for (Renames told;;) {
    definitions_ = source_.definitions({});
    since_look_ = {};
    version_ = 0;
    for (const auto& [name, definition] : definitions_)
      version_ += hash_64(name.display() + definition.substr(0, definition.find('\n')));
    tables_ = source_.snapshot();
    hide_stamps(tables_);
    std::vector<Reader> readers = source_.feed()->readers();
    Renames renames = on_renames ? renames_among(readers) : Renames();
    if (renames == told) return readers;
    source_.release();
    on_renames(told = std::move(renames));
  }
}

bool Watcher::survey(const std::function<bool(const Table&)>& wanted, bool may_change, const OnRenames& on_renames) {
  Installer& installer = *source_.installer();
  ChangeFeed& feed = *source_.feed();
  watched_.clear();
  obstacles_.clear();
  const std::vector<Reader> readers = read_catalogue(on_renames);
  has_other_triggers_ = installer.has_other_triggers();
  std::vector<std::vector<std::string>> additions;
  std::vector<Reader> newcomers;
  std::set<Tag> tags;
  for (const Table& table : tables_) {
    if (!wanted(table)) continue;
    Watched entry{.watch = {.table = &table}};
    Installation installation{.obstacle = lacks_identity(table)};
    if (const Index* key = table.natural_key()) {
      for (const std::string& name : key->columns) entry.watch.key.push_back(*table.column(name));
      installation = installer.examine(entry.watch);
    }
    if (!installation.obstacle.empty()) {
      obstacles_[table.name] = installation.obstacle;
      continue;
    }
    tags.insert(entry.tag = entry.watch.tag());
    entry.has_blind_spot = !installation.blind_spot.empty();
    entry.fingerprint = hash_64(source_.layout(table) + '\0' + installation.version);
    if (!installation.statements.empty()) additions.push_back(installation.statements);
    if (std::ranges::count(readers, reader_for(entry).id, &Reader::id) == 0) newcomers.push_back(reader_for(entry));
    if (installation.statements.empty()) watched_[table.name] = std::move(entry);
  }
  const auto leaves = [&](const Reader& reader) {
    return reader.target_database == role_ && !tags.contains(reader.tag);
  };
  std::optional<Departure> departure;
  if (std::ranges::any_of(readers, leaves)) departure.emplace(source_, readers, leaves, tags);
  const std::vector<std::string> history = tags.empty() ? std::vector<std::string>() : installer.history_statements();
  source_.release();
  if (!departure && additions.empty() && newcomers.empty()) return true;
  if (!may_change) return false;
  if (departure) departure->carry_out(kPatienceSeconds, environment_);
  if (!history.empty()) insist([&] { installer.run(history); }, kPatienceSeconds, environment_);
  insist([&] { feed.enrol(newcomers); }, kPatienceSeconds, environment_);
  for (const auto& statements : additions) insist([&] { installer.run(statements); }, kPatienceSeconds, environment_);
  return false;
}

void Watcher::refresh(const std::function<bool(const Table&)>& wanted, const OnRenames& on_renames) {
  if (!survey(wanted, true, on_renames) && !survey(wanted, false))
    throw Error(ErrorKind::Transient, "its triggers changed while they were being set up");
}

bool Watcher::reaches(Tag tag, const std::string& position) {
  if (!readers_) readers_ = source_.feed()->readers();
  return std::ranges::any_of(*readers_, [&](const Reader& reader) {
    return reader.tag == tag && reader.target_database == role_ &&
           source_.feed()->precedes(position_of(reader.receipt), position);
  });
}

void Watcher::read_entries(const Watched& table, const std::string& from,
                           const std::function<void(Row, std::int64_t, int)>& visit, int unwanted) {
  const size_t width = table.watch.key.size();
  source_.feed()->read_keys(
      table.watch, {.from = from, .with_details = true, .unwanted_origin = unwanted}, [&](Batch& batch) {
        environment_.cancellation.check();
        for (size_t i = 0; i < batch.size(); ++i) {
          const Row entry = batch[i];
          visit(entry.first(width), entry[width].integer(), static_cast<int>(entry[width + 1].integer()));
        }
      });
}

// It can wait, so a lock of the application's is no failure.
void Watcher::purge(const std::map<Tag, std::string>& positions) {
  ChangeFeed& feed = *source_.feed();
  std::vector<ChangeFeed::Renewal> renewals;
  std::set<Tag> tags;
  try {
    for (const Reader& reader : feed.readers()) {
      if (reader.target_database != role_ || !positions.contains(reader.tag)) continue;
      const std::string receipt = positions.at(reader.tag) + "#";
      if (receipt == reader.receipt) continue;
      renewals.emplace_back(ChangeFeed::Renewal{reader, reader.receipt}).reader.receipt = receipt;
      tags.insert(reader.tag);
    }
    feed.renew(renewals);
    if (!tags.empty()) purge_history(feed, tags, false);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Contended) throw;
  }
}

}  // namespace syncline
