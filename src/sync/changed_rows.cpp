#include "sync/changed_rows.h"

#include "compare/row_index.h"
#include "state/rejects.h"
#include "sync/key_mapper.h"
#include "sync/reading.h"

namespace syncline {

void by_key_or_compare(const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Refused) throw;
    throw NeedsComparison(std::string("a key could not be looked up: ") + error.what());
  }
}

ChangedRows::ChangedRows(const Context& context, const TablePlan& plan, const Mapping& mapping,
                         const RangeDigests* with_rejects, Spool& spool, size_t first_partition)
    : context_(context),
      plan_(plan),
      mapping_(mapping),
      with_rejects_(with_rejects),
      spool_(spool),
      first_partition_(first_partition) {}

void ChangedRows::put(Part part, const RowPrint& print, Row row) {
  Buffer& tail = spool_.tail(first_partition_ + part);
  tail.append_raw(print);
  encode_row(tail, row);
  spool_.added(first_partition_ + part);
}

void ChangedRows::note_position(std::int64_t position, const std::function<std::string()>& describe) {
  if (with_rejects_ == nullptr || !with_rejects_->is_unsettled(position)) return;
  near_rejects_ = true;
  const std::string key = describe();
  put(RejectKeys, {}, {{Value::of_text(key)}});
}

void ChangedRows::keep(Parcel& parcel) {
  const Destination& destination = mapping_.destination;
  for (size_t i = 0; i < parcel.prints.size(); ++i) {
    put(Present, parcel.prints[i], parcel.rows[i]);
    if (with_rejects_ == nullptr) continue;
    note_position(parcel.prints[i].position, [&] {
      std::vector<NamedValue> cells;
      cells.reserve(destination.key.size());
      for (const size_t cell : destination.key)
        cells.push_back({destination.columns[cell].name, &destination.columns[cell].type, parcel.rows[i][cell]});
      return describe_cells(cells);
    });
  }
  for (const Parcel::Misfit& misfit : parcel.misfits) {
    const Reject& reject = misfit.reject;
    put(Misfits, misfit.print,
        {{Value::of_text(reject.key), Value::of_text(reject.values), Value::of_text(reject.cause)}});
    // A record that cannot be told from others replaces none of them.
    const bool is_anonymous = misfit.is_unknown || (!misfit.has_identity && plan_.capture.mode == Capture::Incremental);
    if (!is_anonymous) note_position(misfit.print.position, [&] { return reject.key; });
  }
}

void ChangedRows::fetch_where(Source& source, const std::string& condition) {
  read_source(context_, source, plan_, mapping_, {.condition = condition}, [this](Parcel& parcel) { keep(parcel); });
}

// A key that the source takes as equal to one spelled otherwise finds that row, and is itself gone.
void ChangedRows::fetch_keys(Source& source, Rows source_keys) {
  RowIndex found;
  found.reset(source_keys.size());
  read_source(context_, source, plan_, mapping_, {.keys = source_keys}, [&](Parcel& parcel) {
    std::erase_if(parcel.misfits, [&](const Parcel::Misfit& misfit) {
      return std::exchange(found.find_or_add(misfit.print.identity).marked, true);
    });
    for (const RowPrint& print : parcel.prints) found.find_or_add(print.identity);
    keep(parcel);
  });
  keep_gone(source_keys, &found);
}

void ChangedRows::keep_gone(Rows source_keys, RowIndex* present) {
  KeyMapper mapper(plan_, mapping_);
  for (size_t i = 0; i < source_keys.size(); ++i) {
    const RowPrint print = mapper.map(source_keys[i]);
    if (present != nullptr && present->find(print.identity) != nullptr) continue;
    if (mapper.fits() && !plan_.ignores_deletes()) put(Gone, print, mapper.key());
    note_position(print.position, [&] { return mapper.describe(); });
  }
}

void ChangedRows::replay(Part part, size_t width, const Sink& take) const {
  Batch batch(width);
  std::vector<RowPrint> prints;
  std::vector<Value> row(width);
  const auto deliver = [&] {
    if (!prints.empty()) take(batch.rows(), prints);
    batch.clear();
    prints.clear();
  };
  spool_.replay(first_partition_ + part, [&](const char*& at) {
    prints.push_back(take_raw<RowPrint>(at));
    decode_row(at, row);
    batch.add_copy(row);
    if (batch.used_bytes() + prints.size() * sizeof(RowPrint) >= 2 * context_.batch_bytes()) deliver();
  });
  deliver();
}

void ChangedRows::each_present(const Sink& take) const { replay(Present, mapping_.destination.columns.size(), take); }

void ChangedRows::each_gone(const Sink& take) const { replay(Gone, mapping_.destination.key.size(), take); }

void ChangedRows::each_misfit(const std::function<void(Reject, std::int64_t)>& take) const {
  replay(Misfits, 3, [&](Rows rows, std::span<const RowPrint> prints) {
    for (size_t i = 0; i < rows.size(); ++i) {
      const auto text = [&](size_t cell) { return std::string(rows[i][cell].bytes()); };
      take({.key = text(0), .values = text(1), .cause = text(2)}, prints[i].position);
    }
  });
}

void ChangedRows::each_reject_key(const std::function<void(std::span<const std::string>)>& take) const {
  replay(RejectKeys, 1, [&](Rows rows, std::span<const RowPrint> /*prints*/) {
    std::vector<std::string> keys;
    keys.reserve(rows.size());
    for (const Value& key : rows.cells) keys.emplace_back(key.bytes());
    take(keys);
  });
}

}  // namespace syncline
