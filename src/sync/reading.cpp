#include "sync/reading.h"

namespace syncline {
namespace {

bool is_everything(const std::vector<Span>& spans) { return spans.size() == 1 && spans[0] == Span(); }

void keep_within(Parcel& parcel, const std::vector<Span>& spans) {
  std::erase_if(parcel.misfits, [&](const Parcel::Misfit& misfit) { return !covers(spans, misfit.print.position); });
  size_t kept = 0;
  for (size_t i = 0; i < parcel.prints.size(); ++i) {
    if (!covers(spans, parcel.prints[i].position)) continue;
    if (kept != i) {
      parcel.prints[kept] = parcel.prints[i];
      std::ranges::copy(parcel.rows[i], parcel.rows[kept].begin());
    }
    ++kept;
  }
  parcel.prints.resize(kept);
  parcel.rows.truncate(kept);
}

// Turns a row of the table as it is into one of the table as planned.
class Projection {
 public:
  Projection(const Table& actual, const Destination& destination) : row_(destination.columns.size()) {
    for (size_t cell = 0; cell < row_.size(); ++cell) {
      const Column* column = actual.column(destination.columns[cell].name);
      if (column == nullptr) continue;
      columns_.push_back(*column);
      cells_.push_back(cell);
      conversions_.emplace_back(column->type, destination.columns[cell].type);
    }
    identity_ = cells_.size() == row_.size() && std::ranges::all_of(conversions_, &Conversion::is_identity);
  }

  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }

  Row apply(Row read, Arena& arena) {
    if (identity_) return read.first(row_.size());
    for (size_t i = 0; i < cells_.size(); ++i) {
      row_[cells_[i]] = read[i];
      conversions_[i].apply(row_[cells_[i]], arena);
    }
    return row_;
  }

 private:
  std::vector<Column> columns_;
  std::vector<size_t> cells_;
  std::vector<Conversion> conversions_;
  std::vector<Value> row_;
  bool identity_ = true;
};

}  // namespace

void read_source(const Context& context, Source& source, const TablePlan& plan, const Mapping& mapping,
                 const Extent& extent, const std::function<void(Parcel&)>& take) {
  const bool partial = extent.spans != nullptr && !is_everything(*extent.spans);
  ReadRequest request{.table = &plan.source,
                      .columns = mapping.source_columns,
                      .part = extent.part,
                      .in_key_order = extent.in_key_order,
                      .batch_bytes = context.batch_bytes()};
  if (partial && mapping.source_seeks) {
    request.span_column = plan.record.key[0];
    request.spans = *extent.spans;
  }
  RowMapper mapper(plan, mapping);
  Parcel parcel;
  source.read(request, [&](Batch& batch) {
    context.cancellation.check();
    mapper.map(batch, parcel);
    if (partial) keep_within(parcel, *extent.spans);
    context.observer.advanced(plan.source, parcel.prints.size() + parcel.misfits.size());
    take(parcel);
  });
}

void read_target(const Context& context, Target& target, const Table& actual, const Mapping& mapping,
                 const std::vector<Span>& spans, const TargetRowSink& take) {
  const Destination& destination = mapping.destination;
  Projection projection(actual, destination);
  ReadRequest request{.table = &actual,
                      .columns = projection.columns(),
                      .with_locator = destination.key.empty(),
                      .batch_bytes = context.batch_bytes()};
  const Column* deleted_at = destination.marks ? actual.column(kDeletedAt) : nullptr;
  if (deleted_at != nullptr) request.columns.push_back(*deleted_at);
  if (mapping.target_seeks && !is_everything(spans)) {
    request.span_column = destination.columns[destination.key[0]].name;
    request.spans = spans;
  }
  RowPrinter printer(destination.key, mapping.ordered);
  target.read(request, [&](Batch& batch) {
    context.cancellation.check();
    for (size_t i = 0; i < batch.size(); ++i) {
      const Row read = batch[i];
      const Row row = projection.apply(read, batch.arena());
      const RowPrint print = printer.print(row);
      if (!covers(spans, print.position)) continue;
      take(print, deleted_at != nullptr && !read.back().is_null(), row,
           request.with_locator ? read.last(1) : printer.key());
    }
  });
}

}  // namespace syncline
