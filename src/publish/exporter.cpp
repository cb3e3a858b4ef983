#include "publish/exporter.h"

#include <fmt/format.h>

#include <unordered_map>

#include "data/row_codec.h"
#include "data/temporal.h"
#include "publish/open_import.h"
#include "publish/relays.h"
#include "publish/row_times.h"
#include "sync/capture_plan.h"

namespace syncline {
namespace {

class Exporter {
 public:
  Exporter(Desk& desk, const Subscriber& subscriber, const std::vector<Shared>& tables, const ExportRequest& request)
      : desk_(desk),
        subscriber_(subscriber),
        tables_(tables),
        request_(request),
        feed_(*desk.source->feed()),
        from_(subscriber.progress.confirmed.position),
        out_{.items = ItemSpool(tables.size(), request.memory_bytes / 4)} {}

  Outgoing run() {
    if (!request_.is_early) read_bookkeeping();
    out_.delivery.time = OpenImport::settled_time();
    if (!desk_.target->leaves_room()) note_relays();
    const Watcher::View view(desk_.watcher);
    feed_.hold();
    if (tables_.empty()) return std::move(out_);
    out_.delivery.position = feed_.position();
    if (desk_.target->leaves_room()) note_relays();  // now each one that the snapshot has is there
    std::vector<Tag> tags;
    for (const Shared& table : tables_) {
      tags.push_back(table.watched->tag);
      if (!table.filter.empty()) out_.with_filters.push_back(out_.tables.size());
      out_.tables.push_back(table.name());
    }
    const std::set<Tag> changed = feed_.changed(tags, from_);
    out_.has_passed_entries = !changed.empty();
    std::vector<size_t> whole;
    std::vector<size_t> by_key;
    std::vector<TableName> names;
    for (size_t index = 0; index < tables_.size(); ++index) {
      const Shared& table = tables_[index];
      if (table.direction == Direction::Up) continue;
      const bool has_entries = changed.contains(table.watched->tag);
      const bool is_whole = needs_all_rows(index, has_entries);
      if (!is_whole && !has_entries && !again_.contains(key_of(table.name()))) continue;
      if (request_.is_early && (is_whole || out_.rows.contains(table.name()))) {
        out_.is_partial = true;
        continue;
      }
      (is_whole ? whole : by_key).push_back(index);
      names.push_back(table.name());
    }
    desk_.watcher.check(names);
    if (!names.empty()) now_ = feed_.clock();
    for (const size_t index : by_key) read_changed(index);
    out_.read_early = {by_key.begin(), by_key.end()};
    feed_.let_go();  // a whole table takes too long to keep writers waiting, and what they change comes next time
    for (const size_t index : whole) read_all(index);
    return std::move(out_);
  }

 private:
  void note_relays() {
    if (!request_.is_early && std::ranges::any_of(tables_, [](const Shared& table) { return table.rules.has_sums(); }))
      notes_ = read_relays(desk_.store, subscriber_);
  }

  void read_bookkeeping() {
    desk_.store.each_resend(subscriber_,
                            [&](const std::string& table, std::string_view keys) { again_[table] += keys; });
    if (subscriber_.progress.waiting == 0) return;
    for (const Conflict& conflict : desk_.store.conflicts.waiting_at(subscriber_.number)) {
      if (conflict.kind == ConflictKind::AtSubscriber) again_[key_of(conflict.table)] += conflict.key;
      if (conflict.holds_row) held_[{conflict.table, conflict.key}] = conflict.kind;
    }
  }

  // Null unless it has this table.
  [[nodiscard]] Outgoing* early(size_t index) const {
    return request_.early != nullptr && request_.early->read_early.contains(index) ? request_.early : nullptr;
  }
  [[nodiscard]] const std::string& unread_from(size_t index) const {
    return early(index) != nullptr ? early(index)->delivery.position : from_;
  }

  bool needs_all_rows(size_t index, bool has_entries) {
    const Shared& table = tables_[index];
    const Watched& watched = *table.watched;
    const std::string name = key_of(table.name());
    const std::uint64_t fingerprint = out_.delivery.fingerprints[name] =
        hash_64(fmt::format("{} {} {}", watched.fingerprint, table.layout_hash(), table.filter));
    const std::map<std::string, std::uint64_t>& known = subscriber_.progress.confirmed.fingerprints;
    if (request_.complete.contains(table.name()) || !known.contains(name) || known.at(name) != fingerprint) return true;
    if (request_.thorough && (watched.has_blind_spot || !depends_only_on_row(table.filter, *table.live.table)))
      return true;
    if (!desk_.watcher.reaches(watched.tag, from_)) return true;
    if (!has_entries && !request_.thorough) return false;
    const Tally tally = has_entries ? feed_.glance(watched.tag, unread_from(index)) : Tally();
    if (tally.truncated || tally.cascaded || tally.unknown) return true;
    if (const auto rows = feed_.recount(watched.watch, tally, table.filter)) out_.rows[table.name()] = *rows;
    return false;
  }

  // Unless it could have come out otherwise than the subscriber has it, a change does not go back to where it came
  // from.
  [[nodiscard]] bool echoes(const Shared& table) const {
    return !table.filter.empty() || desk_.watcher.has_other_triggers() ||
           std::ranges::any_of(table.live.columns, &Column::generated) ||
           std::ranges::any_of(table.live.table->foreign_keys, [](const ForeignKey& key) {
             return key.on_update != "NO ACTION" && key.on_update != "RESTRICT";
           });
  }

  void read_changed(size_t index) {
    const Shared& table = tables_[index];
    KeyFold keys(table.live.key.size(), request_.memory_bytes / 2);
    const bool with_echo = echoes(table);
    std::vector<std::uint64_t> outdated;
    const bool has_sums = table.rules.has_sums();
    Arena arena;
    Buffer packed;
    const auto outdate = [&](Row key) {
      if (early(index) == nullptr) return;
      packed.clear();
      encode_row(packed, key);
      outdated.push_back(hash_64(packed.view()));
    };
    const auto note = [&](Row key, std::int64_t time, int origin) {
      outdate(key);
      if (origin == 0 && has_sums) {
        arena.clear();
        note_edit(table, pack(key, arena), time);
      }
      if (origin != subscriber_.number) {
        keys.add(key, {time, origin == 0 ? Item::kEdited : Item::kRelayed});
      } else if (with_echo) {
        keys.add(key);
      }
    };
    desk_.watcher.read_entries(*table.watched, unread_from(index), note,
                               with_echo || early(index) != nullptr ? 0 : subscriber_.number);
    const std::string& again = again_[key_of(table.name())];
    std::vector<Value> key(table.live.key.size());
    for (const char* at = again.data(); at != again.data() + again.size();) {
      decode_row(at, key);
      outdate(key);
      keys.add(key);
    }
    if (early(index) != nullptr) take_early(index, std::move(outdated), keys);
    keys.drain(8192, [&](Rows some, std::span<const Trace> traces) { read_rows(index, some, traces); });
  }

  void note_edit(const Shared& table, std::string_view key, std::int64_t time) {
    std::int64_t& first = notes_[hash_of_key(table.name(), key)].first_edit;
    first = first == 0 ? time : std::min(first, time);
  }

  // The keys of rows that must be read again go to `keys`.
  void take_early(size_t index, std::vector<std::uint64_t> outdated, KeyFold& keys) {
    const LiveTable& live = tables_[index].live;
    std::ranges::sort(outdated);
    std::vector<Value> row(live.columns.size());
    early(index)->items.chunks(index, [&](std::string_view /*bytes*/, std::span<const Item> items) {
      Arena arena;
      for (const Item& item : items) {
        if (!item.note.empty()) note_edit(tables_[index], item.key, SumNote::decode(item.note).first_edit);
        if (std::ranges::binary_search(outdated, hash_64(item.key))) {
          keys.add(unpack(item.key, live.key.size()), {item.time, item.flags & ~Item::kFiltered});
          continue;
        }
        if (const char* at = item.after ? item.after->data() : nullptr) decode_row(at, row);
        add(index, item.key, item.after ? Row(row) : Row(), {item.time, item.flags}, arena);
      }
    });
  }

  void read(const Shared& table, ReadRequest request,
            const std::function<void(std::string_view key, Row, Arena&)>& visit) {
    request.table = table.live.table;
    request.columns = table.live.columns;
    if (request.keys.size() > 0) request.key_columns = table.live.key_columns();
    desk_.source->read(request, [&](Batch& batch) {
      for (size_t i = 0; i < batch.size(); ++i)
        visit(pack_cells(batch[i], table.live.key, batch.arena()), batch[i], batch.arena());
    });
  }

  void read_rows(size_t index, Rows keys, std::span<const Trace> traces) {
    const Shared& table = tables_[index];
    Arena arena;
    std::unordered_map<std::string_view, Trace> missing(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) missing[pack(keys[i], arena)] = traces[i];
    read(table, {.keys = keys, .filter = table.filter}, [&](std::string_view key, Row row, Arena& room) {
      const auto found = missing.find(key);
      if (found == missing.end()) return;
      add(index, key, row, found->second, room);
      missing.erase(found);
    });
    if (!table.filter.empty() && !missing.empty()) {
      read(table, {.keys = keys}, [&](std::string_view key, Row /*row*/, Arena& /*room*/) {
        if (const auto found = missing.find(key); found != missing.end()) found->second.flags |= Item::kFiltered;
      });
    }
    if (!table.filter.empty() && subscriber_.is_remote()) {
      std::vector<std::uint64_t> hashes;
      hashes.reserve(missing.size());
      for (const auto& entry : missing) hashes.push_back(hash_of_key(table.name(), entry.first));
      hashes = desk_.store.holdings.among(subscriber_, hashes);
      std::erase_if(missing, [&](const auto& entry) {
        return !std::ranges::binary_search(hashes, hash_of_key(table.name(), entry.first));
      });
    }
    for (const auto& [key, trace] : missing) add(index, key, {}, trace, arena);
  }

  void read_all(size_t index) {
    const Shared& table = tables_[index];
    out_.complete.push_back(table.name());
    if (!table.filter.empty()) out_.filtered.push_back(table.name());
    read(table, {.filter = table.filter}, [&](std::string_view key, Row row, Arena& room) {
      add(index, key, row, {now_, Item::kEdited | Item::kRelayed}, room);
    });
    // So that the subscriber does not take them as gone.
    for (const auto& entry : held_) {
      if (entry.first.first == table.name())
        out_.items.add(index, {.key = entry.first.second, .flags = Item::kWithheld});
    }
  }

  // At the subscriber, that parent's key is another row's.
  [[nodiscard]] bool has_held_parent(const Table& table, Row row, Arena& arena) const {
    return std::ranges::any_of(table.foreign_keys, [&](const ForeignKey& key) {
      const auto found = held_.find({key.parent, parent_key(table, key, row, arena)});
      return found != held_.end() && found->second == ConflictKind::Key;
    });
  }

  [[nodiscard]] bool meets_incoming(const Table& table, std::string_view key, Row row, Arena& arena) const {
    const auto comes = [&](const TableName& name, std::string_view its_key) {
      return std::ranges::binary_search(request_.incoming, hash_of_key(name, its_key));
    };
    return comes(table.name, key) ||
           (!row.empty() && std::ranges::any_of(table.foreign_keys, [&](const ForeignKey& link) {
             return comes(link.parent, parent_key(table, link, row, arena));
           }));
  }

  void add(size_t index, std::string_view key, Row row, Trace trace, Arena& arena) {
    const Shared& table = tables_[index];
    if (!held_.empty() && held_.contains({table.name(), std::string(key)})) return;
    if (!held_.empty() && !row.empty() && has_held_parent(*table.live.table, row, arena)) {
      out_.deferred[table.name()] += key;
      if (!out_.complete.empty() && out_.complete.back() == table.name())
        out_.items.add(index, {.key = key, .flags = Item::kWithheld});
      return;
    }
    if (!request_.incoming.empty() && meets_incoming(*table.live.table, key, row, arena)) out_.meets_incoming = true;
    out_.last_transaction = std::max(out_.last_transaction, trace.last);
    const auto note = notes_.empty() ? notes_.end() : notes_.find(hash_of_key(table.name(), key));
    out_.items.add(index, {.key = key,
                           .after = row.empty() ? Packed() : pack(row, arena),
                           .time = trace.last == 0 && !request_.is_early ? now_ : trace.last,
                           .flags = trace.flags,
                           .note = note == notes_.end() ? "" : note->second.encode()});
  }

  Desk& desk_;
  const Subscriber& subscriber_;
  const std::vector<Shared>& tables_;
  const ExportRequest& request_;
  ChangeFeed& feed_;
  const std::string& from_;
  Outgoing out_;
  std::int64_t now_ = 0;                      // the time of a row that has no entry
  std::map<std::string, std::string> again_;  // keys by table
  std::map<std::pair<TableName, std::string>, ConflictKind> held_;
  std::unordered_map<std::uint64_t, SumNote> notes_;
};

}  // namespace

Outgoing read_outgoing(Desk& desk, const Subscriber& subscriber, const std::vector<Shared>& tables,
                       const ExportRequest& request) {
  return Exporter(desk, subscriber, tables, request).run();
}

Backlog measure_backlog(Desk& desk, const Subscriber& subscriber) {
  Backlog backlog;
  const Watcher::View view(desk.watcher, false);
  for (const Shared& table : desk.shared_with(subscriber)) {
    if (table.direction == Direction::Up) continue;
    if (!subscriber.progress.confirmed.fingerprints.contains(key_of(table.name()))) {
      backlog.changes += table.live.table->estimated_rows;
      continue;
    }
    KeyFold keys(table.live.key.size(), size_t{32} << 20U);
    desk.watcher.read_entries(*table.watched, subscriber.progress.confirmed.position,
                              [&](Row key, std::int64_t time, int origin) {
                                if (origin == subscriber.number) return;
                                keys.add(key);
                                backlog.oldest = backlog.oldest == 0 ? time : std::min(backlog.oldest, time);
                              });
    keys.drain(8192, [&](Rows some, std::span<const Trace> /*traces*/) { backlog.changes += some.size(); });
  }
  return backlog;
}

}  // namespace syncline
