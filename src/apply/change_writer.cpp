#include "apply/change_writer.h"

#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/crash_point.h"
#include "base/error.h"
#include "compare/row_print.h"
#include "data/row_codec.h"

namespace syncline {
namespace {

constexpr std::array kChanges = {Change::Delete, Change::Update, Change::Revive, Change::Insert};

std::uint64_t& counter_of(Counts& counts, Change change) {
  if (change == Change::Delete) return counts.deleted;
  return change == Change::Update ? counts.updated : counts.inserted;
}

}  // namespace

ChangeWriter::ChangeWriter(Target& target, Settings settings, OnReject on_reject)
    : target_(target),
      settings_(std::move(settings)),
      on_reject_(std::move(on_reject)),
      rejects_(target.store(), settings_.table_id, settings_.table_name) {}

Operation ChangeWriter::operation_for(Change change) const {
  if (change == Change::Delete) return settings_.destination.marks ? Operation::Mark : Operation::Erase;
  return change == Change::Insert ? Operation::Insert : Operation::Update;
}

void ChangeWriter::add(Change change, Row row, std::int64_t tag) {
  Waiting& waiting = waiting_.at(static_cast<size_t>(change));
  if (waiting.tags.empty()) waiting.rows.reset(row.size());
  waiting.rows.add_copy(row);
  waiting.tags.push_back(tag);
  if (waiting.rows.used_bytes() >= settings_.batch_bytes) write_waiting(change, !retrying_last_);
}

void ChangeWriter::insert(Rows rows, const std::function<std::int64_t(size_t)>& tag_of) {
  write(Change::Insert, rows, tag_of, false);
}

void ChangeWriter::write_waiting(Change change, bool may_hold) {
  Waiting& waiting = waiting_.at(static_cast<size_t>(change));
  write(change, waiting.rows.rows(), [&](size_t row) { return waiting.tags[row]; }, may_hold);
  waiting.rows.clear();
  waiting.tags.clear();
}

void ChangeWriter::write_all_waiting(bool may_hold) {
  for (const Change change : kChanges) write_waiting(change, may_hold);
}

std::optional<Error> ChangeWriter::attempt(Operation operation, Rows rows) {
  if (settings_.dry_run) return std::nullopt;
  const Ties& ties = settings_.ties;
  // The source's own cascades arrive as changes. One in the target would remove rows that the digests still count.
  if (operation == Operation::Erase ? ties.is_parent && !settings_.checks_children
                                    : operation != Operation::Insert && ties.is_parent_by_values)
    ties.suspend();
  while (true) {
    try {
      target_.write(settings_.destination, operation, rows);
      return std::nullopt;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Refused) throw;
      if (!ties.suspend || ties.is_strict || !ties.suspend()) return error;
    }
  }
}

void ChangeWriter::write(Change change, Rows rows, const std::function<std::int64_t(size_t)>& tag_of, bool may_hold) {
  if (rows.size() == 0) return;
  const Operation operation = operation_for(change);
  // The step halves at a refusal and doubles at a success: one bad row costs about 2 log n writes, and a batch of
  // nothing but bad rows about one each.
  size_t step = rows.size();
  for (size_t first = 0; first < rows.size();) {
    const Rows part = rows.slice(first, std::min(step, rows.size() - first));
    std::optional<Error> refusal = attempt(operation, part);
    if (refusal && part.size() > 1) {
      step = part.size() / 2;
      continue;
    }
    if (refusal && change == Change::Insert && settings_.reclaims && !attempt(Operation::Reclaim, part))
      refusal.reset();
    if (!refusal) {
      counter_of(counts_, change) += part.size();
      step *= 2;
    } else if (may_hold && change != Change::Delete && target_.is_duplicate(*refusal)) {
      if (!held_) held_.emplace(kChanges.size(), 4 * settings_.batch_bytes);
      Buffer& tail = held_->tail(static_cast<size_t>(change));
      tail.append_raw(tag_of(first));
      encode_row(tail, part[0]);
      held_->added(static_cast<size_t>(change));
    } else {
      ++counts_.refused;
      reject(describe(operation, part[0], refusal->what()), tag_of(first));
    }
    first += part.size();
  }
  crash_point("rows-written");
}

void ChangeWriter::replay(Spool& spool, Change change, const std::function<void(Row, std::int64_t)>& take) const {
  std::vector<Value> row(settings_.destination.columns.size());
  spool.replay(static_cast<size_t>(change), [&](const char*& at) {
    const auto tag = take_raw<std::int64_t>(at);
    decode_row(at, row);
    take(row, tag);
  });
}

void ChangeWriter::retry_held(bool may_hold) {
  if (!held_) return;
  Spool held = std::move(*held_);
  held_.reset();
  retrying_last_ = !may_hold;
  // Suspending foreign keys can lock their tables, which a plain clash is not worth.
  const bool replaced =
      !may_hold && (!settings_.ties.is_parent || are_blocked_by_each_other(held)) && replace_held_updates(held);
  for (const Change change : kChanges) {
    if (change == Change::Update && replaced) continue;
    replay(held, change, [&](Row row, std::int64_t tag) { add(change, row, tag); });
  }
  write_all_waiting(may_hold);
  retrying_last_ = false;
}

// Whether only other held rows have the unique values that the held updates want.
bool ChangeWriter::are_blocked_by_each_other(Spool& held) {
  const Destination& destination = settings_.destination;
  RowPrinter printer(destination.key, false);
  std::unordered_set<std::uint64_t> identities;
  replay(held, Change::Update,
         [&](Row row, std::int64_t /*tag*/) { identities.insert(printer.print(row).identity.low); });
  bool are = identities.size() > 1;
  for (const Index& index : destination.table->indexes) {
    if (!are || !index.unique) continue;
    ReadRequest request{.table = destination.table, .columns = destination.columns};
    std::vector<size_t> cells;
    for (const std::string& name : index.columns) {
      const auto found = std::ranges::find(destination.columns, name, &Column::name);
      if (found == destination.columns.end()) break;
      cells.push_back(found - destination.columns.begin());
      request.key_columns.push_back(*found);
    }
    if (cells.size() < index.columns.size()) continue;
    Batch wanted(cells.size());
    const auto look = [&] {
      request.keys = wanted.rows();
      if (wanted.empty()) return;
      target_.read(request, [&](Batch& batch) {
        for (size_t i = 0; i < batch.size(); ++i)
          are = are && identities.contains(printer.print(batch[i]).identity.low);
      });
      wanted.clear();
    };
    replay(held, Change::Update, [&](Row row, std::int64_t /*tag*/) {
      if (std::ranges::any_of(cells, [&](size_t cell) { return row[cell].is_null(); })) return;
      for (const size_t cell : cells) wanted.add_copy(row.subspan(cell, 1));
      if (wanted.used_bytes() >= settings_.batch_bytes) look();
    });
    look();
  }
  return are;
}

// Rows that exchange unique values cannot be updated one by one in any order, and no value is sure to be free as a
// stop on the way. So they all leave and come back, while no foreign key is looking.
bool ChangeWriter::replace_held_updates(Spool& held) {
  Destination destination = settings_.destination;
  const size_t fed = destination.columns.size();
  for (const Column& column : destination.table->columns) {
    if (column.generated || column.name.starts_with(kOwnPrefix)) continue;
    if (std::ranges::count(destination.columns, column.name, &Column::name) == 0) destination.columns.push_back(column);
  }
  // What the rows have in columns that are not fed comes back with them.
  RowPrinter printer(destination.key, false);
  std::unordered_map<std::uint64_t, std::string> unfed;
  if (destination.columns.size() > fed) {
    replay(held, Change::Update, [&](Row row, std::int64_t /*tag*/) { unfed[printer.print(row).identity.low]; });
    if (unfed.empty()) return false;
    Buffer bytes;
    target_.read({.table = destination.table, .columns = destination.columns}, [&](Batch& batch) {
      for (size_t i = 0; i < batch.size(); ++i) {
        const auto wanted = unfed.find(printer.print(batch[i]).identity.low);
        if (wanted == unfed.end()) continue;
        bytes.clear();
        encode_row(bytes, batch[i].subspan(fed));
        wanted->second = bytes.view();
      }
    });
    if (std::ranges::any_of(unfed, [](const auto& entry) { return entry.second.empty(); })) return false;
  }
  std::uint64_t replaced = 0;
  const auto write_each = [&](Operation operation) {
    Batch batch(destination.columns_of(operation).size());
    const auto send = [&] {
      if (!batch.empty()) target_.write(destination, operation, batch.rows());
      batch.clear();
    };
    std::vector<Value> rest(destination.columns.size() - fed);
    replaced = 0;
    replay(held, Change::Update, [&](Row row, std::int64_t /*tag*/) {
      const std::uint64_t identity = printer.print(row).identity.low;
      batch.add_copy(operation == Operation::Erase ? printer.key() : row);
      if (operation == Operation::Insert && !rest.empty()) {
        const char* at = unfed.at(identity).data();
        decode_row(at, rest);
        batch.add_copy(rest);
      }
      ++replaced;
      if (batch.used_bytes() >= settings_.batch_bytes) send();
    });
    send();
  };
  try {
    if (settings_.ties.is_parent) settings_.ties.suspend();
    target_.atomically([&] {
      write_each(Operation::Erase);
      write_each(Operation::Insert);
    });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Refused) throw;
    return false;
  }
  counts_.updated += replaced;
  return true;
}

Reject ChangeWriter::describe(Operation operation, Row row, std::string cause) const {
  const Destination& destination = settings_.destination;
  const bool deletes = operation == Operation::Mark || operation == Operation::Erase;
  std::vector<NamedValue> cells;
  for (size_t i = 0; i < (deletes ? destination.key.size() : row.size()); ++i) {
    const Column& column = destination.columns[deletes ? destination.key[i] : i];
    cells.push_back({column.name, &column.type, row[i]});
  }
  if (!deletes) return describe_reject(cells, destination.key, std::move(cause));
  return {.key = describe_cells(cells), .values = "{}", .cause = "it cannot be deleted: " + cause};
}

void ChangeWriter::reject(Reject reject, std::int64_t tag) {
  ++counts_.rejected;
  on_reject_(tag, reject);
  if (!settings_.dry_run && !settings_.table_name.empty()) rejects_.add(std::move(reject));
}

void ChangeWriter::reject(Row whole_row, std::string cause, std::int64_t tag) {
  reject(describe(Operation::Insert, whole_row, std::move(cause)), tag);
}

Counts ChangeWriter::flush() {
  write_all_waiting(true);
  retry_held(true);
  retry_held(false);
  rejects_.flush();
  return std::exchange(counts_, {});
}

}  // namespace syncline
