#include "sync/rebuild.h"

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

}  // namespace

std::uint64_t carry_rows(const Context& context, Target& target, const TablePlan& plan) {
  if (!plan.rebuild) return 0;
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
  if (steps.empty()) return 0;

  // One connection cannot read and write at once. Live rows go in first, and so win a key that two rows now share.
  Spool spool(2, context.compare_bytes());
  std::uint64_t lost = 0;
  std::vector<Value> row(destination.columns.size());
  target.read(request, [&](Batch& batch) {
    for (size_t i = 0; i < batch.size(); ++i) {
      const bool marked = deleted_at && !batch[i][*deleted_at].is_null();
      bool fits = true;
      for (size_t s = 0; s < steps.size(); ++s) {
        Value& value = row[steps[s].cell] = batch[i][s];
        if (steps[s].conversion.apply(value, batch.arena()) == nullptr) continue;
        value = {};  // the source will fill it in again, if it still has the row
        fits = fits && !marked;
      }
      for (size_t cell = 0; cell < row.size(); ++cell)
        fits = fits && (destination.columns[cell].nullable || !row[cell].is_null());
      lost += marked && !fits ? 1 : 0;
      if (!fits) continue;
      encode_row(spool.tail(marked ? kMarked : kLive), row);
      spool.added(marked ? kMarked : kLive);
    }
  });
  ChangeWriter writer(target, {.destination = destination, .batch_bytes = context.batch_bytes()}, [](std::int64_t) {});
  for (const size_t partition : {kLive, kMarked}) {
    spool.replay(partition, [&](const char*& at) {
      decode_row(at, row);
      writer.add(Change::Insert, row, 0);
    });
    const std::uint64_t refused = writer.flush().rejected;
    if (partition == kMarked) lost += refused;
  }
  return lost;
}

}  // namespace syncline
