#include "apply/change_writer.h"

#include <numeric>
#include <utility>

#include "base/crash_point.h"
#include "base/error.h"

namespace syncline {

ChangeWriter::ChangeWriter(Target& target, Settings settings, OnReject on_reject)
    : target_(target),
      settings_(std::move(settings)),
      on_reject_(std::move(on_reject)),
      rejects_(target.store(), settings_.table_id, settings_.destination.table->name.display()) {}

Operation ChangeWriter::operation_for(Change change) const {
  if (change == Change::Delete) return settings_.destination.marks ? Operation::Mark : Operation::Erase;
  return change == Change::Insert ? Operation::Insert : Operation::Update;
}

void ChangeWriter::add(Change change, Row row, std::int64_t tag) {
  Waiting& waiting = waiting_.at(static_cast<size_t>(change));
  if (waiting.tags.empty()) waiting.rows.reset(row.size());
  waiting.rows.add_copy(row);
  waiting.tags.push_back(tag);
  if (waiting.rows.used_bytes() >= settings_.batch_bytes) write_waiting(change);
}

void ChangeWriter::write_waiting(Change change) {
  Waiting& waiting = waiting_.at(static_cast<size_t>(change));
  write(change, waiting.rows.rows(), [&](size_t row) { return waiting.tags[row]; });
  waiting.rows.clear();
  waiting.tags.clear();
}

std::optional<std::string> ChangeWriter::attempt(Operation operation, Rows rows) {
  try {
    if (!settings_.dry_run) target_.write(settings_.destination, operation, rows);
    return std::nullopt;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Refused) throw;
    return error.what();
  }
}

void ChangeWriter::write(Change change, Rows rows, const std::function<std::int64_t(size_t)>& tag_of) {
  if (rows.size() == 0) return;
  const Operation operation = operation_for(change);
  std::uint64_t& count = change == Change::Delete   ? counts_.deleted
                         : change == Change::Update ? counts_.updated
                                                    : counts_.inserted;
  // The step halves at a refusal and doubles at a success: one bad row costs about 2 log n writes, and a batch of
  // nothing but bad rows about one each.
  size_t step = rows.size();
  for (size_t first = 0; first < rows.size();) {
    const Rows part = rows.slice(first, std::min(step, rows.size() - first));
    std::optional<std::string> refusal = attempt(operation, part);
    if (refusal && part.size() > 1) {
      step = part.size() / 2;
      continue;
    }
    if (refusal && change == Change::Insert && settings_.reclaims && !attempt(Operation::Reclaim, part))
      refusal.reset();
    if (refusal) {
      ++counts_.refused;
      reject(describe(operation, part[0], std::move(*refusal)), tag_of(first));
    } else {
      count += part.size();
      step *= 2;
    }
    first += part.size();
  }
  crash_point("rows-written");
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
  on_reject_(tag);
  if (!settings_.dry_run) rejects_.add(std::move(reject));
}

void ChangeWriter::reject(Row whole_row, std::string cause, std::int64_t tag) {
  reject(describe(Operation::Insert, whole_row, std::move(cause)), tag);
}

Counts ChangeWriter::flush() {
  for (const Change change : {Change::Delete, Change::Update, Change::Revive, Change::Insert}) write_waiting(change);
  rejects_.flush();
  return std::exchange(counts_, {});
}

}  // namespace syncline
