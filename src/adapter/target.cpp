#include <fmt/core.h>

#include "adapter/courier.h"
#include "adapter/driver.h"
#include "data/row_codec.h"

namespace syncline::adapter {
namespace {

class RecordWriter final : public Outlet::Writer {
 public:
  explicit RecordWriter(Courier courier) : courier_(std::move(courier)) {}

  std::vector<Outlet::Refusal> write(Rows rows, std::span<const Outlet::Status> statuses) override {
    std::vector<Courier::Change> changes;
    changes.reserve(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      changes.push_back({.before = statuses[i] == Outlet::Status::Added ? Row() : rows[i],
                         .after = statuses[i] == Outlet::Status::Deleted ? Row() : rows[i],
                         .sends_all = true});
    }
    std::vector<Courier::Receipt> receipts = courier_.send(changes);
    std::vector<Outlet::Refusal> refusals;
    for (size_t i = 0; i < receipts.size(); ++i) {
      if (!receipts[i].code.empty()) refusals.push_back({i, std::move(receipts[i].message)});
    }
    return refusals;
  }
  void finish() override {}

 private:
  Courier courier_;
};

class AdapterTarget final : public records::OutletTarget {
 public:
  AdapterTarget(Adapter& adapter, Cancellation& cancellation, records::OpenStore open_store)
      : OutletTarget({.scheme = "adapter", .path = adapter.id()},
                     fmt::format("{}-targets/{:016x}", adapter.store().path(), hash_64(adapter.id())), cancellation,
                     open_store),
        adapter_(adapter),
        cancellation_(cancellation) {}

  [[nodiscard]] Traits outlet_traits() const override { return {.takes_changes = true, .folder = folder()}; }

  std::unique_ptr<Writer> open(const Table& table, const TableOptions& /*options*/, bool /*repairs*/) override {
    if (!sync_) sync_ = adapter_.begin_sync();
    if (structures_.empty()) structures_ = adapter_.structures(cancellation_);
    Courier courier(adapter_, structures_, table, cancellation_);
    for (size_t cell = 0; cell < table.columns.size(); ++cell) {
      if (courier.has_place_for(cell)) continue;
      throw Error(ErrorKind::Usage,
                  fmt::format("the adapter's {} has no field {}", courier.structure().name, table.columns[cell].name),
                  "Leave the column out with --drop-columns, or give it a field's name with --rename.");
    }
    return std::make_unique<RecordWriter>(std::move(courier));
  }

  void end() override { sync_.reset(); }

 private:
  Adapter& adapter_;
  Cancellation& cancellation_;
  std::shared_ptr<void> sync_;
  std::vector<Structure> structures_;
};

}  // namespace

std::unique_ptr<Target> open_target(Adapter& adapter, Cancellation& cancellation, records::OpenStore open_store) {
  return std::make_unique<AdapterTarget>(adapter, cancellation, open_store);
}

}  // namespace syncline::adapter
