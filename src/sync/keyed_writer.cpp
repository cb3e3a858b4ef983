#include "sync/keyed_writer.h"

#include "sync/guard.h"
#include "sync/reading.h"

namespace syncline {
namespace {

ChangeWriter::Settings settings_for(const Context& context, const TableTarget& table, const Mapping& mapping) {
  ChangeWriter::Settings settings = table.writer_settings(mapping);
  settings.batch_bytes = 2 * context.batch_bytes();
  settings.checks_children = true;
  return settings;
}

}  // namespace

KeyedWriter::KeyedWriter(const Context& context, TableTarget& table, const Mapping& mapping, Digests digests)
    : context_(context),
      table_(table),
      mapping_(mapping),
      digests_(digests),
      writer_(table.target(), settings_for(context, table, mapping),
              [&table](std::int64_t position, const Reject&) { table.state().digests.unsettle(position); }) {}

void KeyedWriter::look_up(Rows keys) {
  ours_.reset(keys.size());
  by_key_or_compare([&] {
    read_target(context_, table_.target(), mapping_.table, mapping_, {.keys = keys},
                [this](const RowPrint& print, bool marked, Row /*row*/, Row /*handle*/) {
                  RowIndex::Entry& entry = ours_.find_or_add(print.identity);
                  entry.marked = marked;
                  entry.unmatched = marked ? 0 : 1;
                  entry.fingerprint = print.fingerprint;
                });
  });
}

void KeyedWriter::add(Change change, Row row, const RowPrint& print) {
  table_.begin();
  if (digests_ == Digests::Unsettle) table_.state().digests.unsettle(print.position);
  zero_dates_ += print.zero_dates;
  writer_.add(change, row, print.position);
}

void KeyedWriter::write_present(const ChangedRows& rows) {
  rows.each_reject_key([this](std::span<const std::string> keys) { table_.remove_rejects(keys); });
  rows.each_misfit([this](Reject reject, std::int64_t position) {
    table_.begin();
    writer_.reject(std::move(reject), position);
  });
  rows.each_present([this](Rows some, std::span<const RowPrint> prints) { write_present(some, prints); });
  ours_ = {};
}

void KeyedWriter::write_present(Rows rows, std::span<const RowPrint> prints) {
  const std::vector<size_t>& key = mapping_.destination.key;
  std::vector<Value> keys;
  keys.reserve(rows.size() * key.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    for (const size_t cell : key) keys.push_back(rows[i][cell]);
  }
  look_up({keys, key.size()});
  for (size_t i = 0; i < rows.size(); ++i) {
    RowIndex::Entry& ours = ours_.find_or_add(prints[i].identity);
    if (std::exchange(ours.in_source, 1) > 0) continue;
    if (digests_ == Digests::Follow) {
      const bool is_new = ours.unmatched == 0;
      table_.state().digests.add(prints[i].position, {.rows = is_new ? 1U : 0U,
                                                      .sum = prints[i].fingerprint - (is_new ? 0 : ours.fingerprint)});
    }
    if (ours.unmatched == 0) {
      ++inserts_;
      add(ours.marked ? Change::Revive : Change::Insert, rows[i], prints[i]);
    } else if (ours.fingerprint != prints[i].fingerprint) {
      add(Change::Update, rows[i], prints[i]);
    }
  }
  writer_.send();
  check_parents({keys, key.size()});
}

void KeyedWriter::write_gone(const ChangedRows& rows) {
  rows.each_gone([this](Rows keys, std::span<const RowPrint> prints) {
    look_up(keys);
    check_children(keys);
    for (size_t i = 0; i < keys.size(); ++i) {
      RowIndex::Entry* ours = ours_.find(prints[i].identity);
      if (ours == nullptr || std::exchange(ours->unmatched, 0) == 0) continue;
      ++deletes_;
      add(Change::Delete, keys[i], prints[i]);
    }
    writer_.send();
  });
  ours_ = {};
}

// Suspended keys are checked in full before the commit, which costs as much as the tables are large. These checks by
// key spare that in the usual case.
void KeyedWriter::suspend_if_any(const TableName& table, const std::vector<Column>& columns, Rows keys,
                                 const std::string& filter) {
  constexpr size_t kMostKeys = 200;
  Target& target = table_.target();
  for (size_t first = 0; first < keys.size(); first += kMostKeys) {
    const auto these =
        target.references().key_filter(columns, keys.slice(first, std::min(kMostKeys, keys.size() - first)));
    if (!these || target.holds_rows(table, *these + " AND " + filter)) {
      table_.begin();
      table_.ties().suspend();
      return;
    }
  }
}

void KeyedWriter::check_parents(Rows keys) {
  References& references = table_.target().references();
  if (references.enforced()) return;
  for (const Reference& reference : table_.ties().references) {
    if (reference.child == mapping_.table.name) {
      suspend_if_any(reference.child, mapping_.destination.columns_of(Operation::Erase), keys,
                     references.orphan_filter(reference));
    }
  }
}

void KeyedWriter::check_children(Rows keys) {
  if (mapping_.destination.marks || !table_.ties().is_parent) return;
  std::vector<Column> columns = mapping_.destination.columns_of(Operation::Erase);
  for (const Reference& reference : table_.ties().references) {
    if (reference.key.parent != mapping_.table.name) continue;
    if (table_.ties().is_parent_by_values) {
      table_.begin();
      table_.ties().suspend();
      return;
    }
    for (size_t i = 0; i < columns.size(); ++i) columns[i].name = reference.key.columns[i];
    suspend_if_any(reference.child, columns, keys, "1 = 1");
  }
}

// These deletes are not inferred, so only a limit that the user gave applies.
std::int64_t KeyedWriter::flush() {
  if (const auto& limit = context_.options.max_delete) check_guard(limit, table_.state().rows(), deletes_, inserts_);
  Counts counts = writer_.flush();
  counts.zero_dates = zero_dates_;
  table_.uncommitted() += counts;
  return static_cast<std::int64_t>(inserts_ - deletes_);
}

}  // namespace syncline
