#include "sync/rebuild.h"

#include <fmt/core.h>

#include "apply/change_writer.h"
#include "compare/spool.h"
#include "data/conversion.h"
#include "data/row_codec.h"

namespace syncline {
namespace {

constexpr size_t kLive = 0;
constexpr size_t kMarked = 1;

struct Step {
  size_t cell;
  Conversion conversion;
};

// False if a value did not fit, and became NULL.
bool convert(std::vector<Step>& steps, Row old_row, Arena& arena, std::vector<Value>& row) {
  bool whole = true;
  for (size_t i = 0; i < steps.size(); ++i) {
    Value& value = row[steps[i].cell] = old_row[i];
    if (steps[i].conversion.apply(value, arena) == nullptr) continue;
    value = {};
    whole = false;
  }
  return whole;
}

// For a live row that cannot be carried whole. The source will send it again, but only the columns that it feeds.
void check_loss(const TablePlan& plan, const std::vector<Column>& columns, Row row, bool carried, TableReport& report) {
  if (plan.ignores_deletes()) {
    throw Error(ErrorKind::Failed, "it must be rebuilt, and rows that --deletes ignore may be keeping do not fit",
                "Save those rows, and run once with --deletes soft.");
  }
  if (plan.capture.mode == Capture::Incremental && !plan.is_read_afresh) {
    throw Error(ErrorKind::Failed, "its key or types have changed, and rows that will not be sent again do not fit",
                "Keep its key with --key, or have all rows sent again with --reload.");
  }
  for (size_t i = 0; !carried && i < row.size(); ++i) {
    const std::string& name = columns[i].name;
    if (row[i].is_null() || name.starts_with(kOwnPrefix) ||
        std::ranges::count(plan.record.columns, name, &ColumnRecord::target) > 0)
      continue;
    if (std::ranges::count(plan.record.retired, name, &ColumnRecord::target) == 0) {
      throw Error(ErrorKind::Failed, fmt::format("it must be rebuilt, which would lose values of your column {}", name),
                  "Save the column, and empty or drop it in the target.");
    }
    report.note(fmt::format("the dropped column {} lost its values in rows that had no place under the new key", name));
  }
}

// Gives the number of rows that the target refused.
std::uint64_t insert_all(const Context& context, Target& target, const Destination& destination, Spool& spool,
                         size_t partition) {
  ChangeWriter writer(target, {.destination = destination, .batch_bytes = context.batch_bytes()},
                      [](std::int64_t, const Reject&) {});
  std::vector<Value> row(destination.columns.size());
  spool.replay(partition, [&](const char*& at) {
    decode_row(at, row);
    writer.add(Change::Insert, row, 0);
  });
  return writer.flush().rejected;
}

}  // namespace

void carry_rows(const Context& context, Target& target, const TablePlan& plan, TableReport& report) {
  if (!plan.rebuild) return;
  const Table& old = plan.rebuild->old;
  Table shadow = plan.target;
  shadow.name = plan.rebuild->shadow;
  Destination destination{.table = &shadow, .columns = shadow.columns};
  std::erase_if(destination.columns, [](const Column& column) { return column.generated; });
  ReadRequest request{.table = &old, .batch_bytes = context.batch_bytes()};
  std::vector<Step> steps;
  std::optional<size_t> deleted_at;
  for (size_t cell = 0; cell < destination.columns.size(); ++cell) {
    const Column& to = destination.columns[cell];
    const Column* from = old.column(to.name);
    if (from == nullptr || plan.scrubbed.contains(to.name)) continue;
    if (to.name == kDeletedAt) deleted_at = steps.size();
    request.columns.push_back(*from);
    steps.push_back({cell, Conversion(from->type, to.type)});
  }
  if (steps.empty()) return;

  // One connection cannot read and write at once. Live rows go in first, and so win a key that two rows now share.
  Spool spool(2, context.compare_bytes());
  std::uint64_t lost = 0;
  std::vector<Value> row(destination.columns.size());
  target.read(request, [&](Batch& batch) {
    for (size_t i = 0; i < batch.size(); ++i) {
      const bool marked = deleted_at && !batch[i][*deleted_at].is_null();
      const bool whole = convert(steps, batch[i], batch.arena(), row);
      const auto allowed = [&](const Value& value) {
        return !value.is_null() || destination.columns[&value - row.data()].nullable;
      };
      // The source fills in again what did not fit, if it still has the row.
      const bool fits = (whole || !marked) && std::ranges::all_of(row, allowed);
      lost += marked && !fits ? 1 : 0;
      if (!marked && (!fits || !whole)) check_loss(plan, request.columns, batch[i], fits, report);
      if (!fits) continue;
      const size_t partition = marked ? kMarked : kLive;
      encode_row(spool.tail(partition), row);
      spool.added(partition);
    }
  });
  if (insert_all(context, target, destination, spool, kLive) > 0) check_loss(plan, {}, {}, false, report);
  lost += insert_all(context, target, destination, spool, kMarked);
  if (lost > 0) report.note(fmt::format("marked rows that do not fit the new definition were erased: {}", lost));
}

}  // namespace syncline
