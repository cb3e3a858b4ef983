#include "sync/reading.h"

#include "data/containment.h"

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
  Projection(const Table& actual, const Destination& destination,
             const std::map<std::string, std::string>* former_names)
      : row_(destination.columns.size()) {
    for (size_t cell = 0; cell < row_.size(); ++cell) {
      const Column& planned = destination.columns[cell];
      const Column* column = actual.column(planned.name);
      if (column == nullptr && former_names != nullptr && former_names->contains(planned.name))
        column = actual.column(former_names->at(planned.name));
      if (column == nullptr) continue;
      Column& read = columns_.emplace_back(*column);
      if (is_same_type(read.type, planned.type)) read.type = planned.type;
      cells_.push_back(cell);
      conversions_.emplace_back(read.type, planned.type, Conversion::Origin::Target);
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

ReadRequest source_request(const Context& context, const TablePlan& plan, const Mapping& mapping,
                           const std::string& condition) {
  ReadRequest request{.table = &plan.source,
                      .columns = mapping.source_columns,
                      .filter = plan.options.where,
                      .batch_bytes = context.batch_bytes()};
  // The filter may end with a comment.
  if (!condition.empty())
    request.filter = request.filter.empty() ? condition : "(" + request.filter + "\n) AND " + condition;
  // About a tenth of a second's rows, so that the source sees an even flow.
  if (const std::uint64_t rate = context.options.max_rate; rate > 0)
    request.batch_bytes = std::min<std::uint64_t>(request.batch_bytes, std::min<std::uint64_t>(rate, UINT32_MAX) * 16);
  return request;
}

void read_source(const Context& context, Source& source, const TablePlan& plan, const Mapping& mapping,
                 const Extent& extent, const std::function<void(Parcel&)>& take) {
  const bool partial = extent.spans != nullptr && !is_everything(*extent.spans);
  ReadRequest request = source_request(context, plan, mapping, extent.condition);
  request.part = extent.part;
  request.in_key_order = extent.in_key_order;
  if (extent.keys.size() > 0) {
    for (const size_t cell : mapping.destination.key) request.key_columns.push_back(mapping.source_columns[cell]);
    request.keys = extent.keys;
  }
  if (partial && !mapping.source_buckets.empty()) {
    request.bucket_columns = mapping.source_buckets;
    request.spans = *extent.spans;
  }
  if (partial && mapping.source_seeks) {
    request.span_column = plan.record.key[0];
    request.spans = *extent.spans;
  }
  RowMapper mapper(plan, mapping);
  Parcel parcel;
  source.read(request, [&](Batch& batch) {
    context.cancellation.check();
    context.pacer.pay_for(batch.size());
    mapper.map(batch, parcel);
    if (partial) keep_within(parcel, *extent.spans);
    context.observer.advanced(plan.source, parcel.prints.size() + parcel.misfits.size());
    take(parcel);
  });
}

void read_target(const Context& context, Target& target, const Table& actual, const Mapping& mapping,
                 const TargetExtent& extent, const TargetRowSink& take) {
  const std::vector<Span> spans = extent.spans == nullptr ? std::vector{Span()} : *extent.spans;
  const Destination& destination = mapping.destination;
  Projection projection(actual, destination, extent.former_names);
  if (projection.columns().empty()) return;
  ReadRequest request{.table = &actual,
                      .columns = projection.columns(),
                      .filter = extent.filter,
                      .with_locator = destination.key.empty(),
                      .batch_bytes = context.batch_bytes()};
  const Column* deleted_at = actual.column(kDeletedAt);
  if (deleted_at != nullptr) request.columns.push_back(*deleted_at);
  if (mapping.target_seeks && !is_everything(spans) &&
      actual.column(destination.columns[destination.key[0]].name) != nullptr) {
    request.span_column = destination.columns[destination.key[0]].name;
    request.spans = spans;
  }
  if (!mapping.buckets.empty() && !is_everything(spans)) {
    for (const size_t cell : mapping.buckets)
      request.bucket_columns.push_back(destination.columns[destination.key[cell]]);
    request.spans = spans;
  }
  if (extent.keys.size() > 0) {
    request.key_columns = destination.columns_of(Operation::Erase);
    request.keys = extent.keys;
  }
  RowPrinter printer = mapping.printer();
  target.read(request, [&](Batch& batch) {
    context.cancellation.check();
    for (size_t i = 0; i < batch.size(); ++i) {
      const Row read = batch[i];
      const Row row = projection.apply(read, batch.arena());
      const RowPrint print = printer.print(row);
      if (!covers(spans, print.position)) continue;
      take(print, deleted_at != nullptr && !read[request.columns.size() - 1].is_null(), row,
           request.with_locator ? read.last(1) : printer.key());
    }
  });
}

std::uint64_t slice_rows(const Context& context, const Mapping& mapping) {
  // Their index stays in the processor's cache, and the next slice can be read meanwhile.
  constexpr std::uint64_t kMostRows = 50'000;
  if (!mapping.source_seeks || !mapping.target_seeks) return 0;
  return std::min<std::uint64_t>(kMostRows, RowComparer::rows_within(context.compare_bytes()) / 2);
}

RowComparer::Settings comparer_settings(const Context& context, const Mapping& mapping, const Slice& slice) {
  const Destination& destination = mapping.destination;
  return {.row_width = destination.columns.size(),
          .handle_width = std::max<size_t>(destination.key.size(), 1),
          .keyed = !destination.key.empty(),
          .unique_keys = mapping.unique_keys,
          .expected_source_rows = slice.source_rows,
          .memory_bytes = context.compare_bytes()};
}

}  // namespace syncline
