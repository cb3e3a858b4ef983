#include <fmt/core.h>

#include "adapter/courier.h"
#include "adapter/driver.h"
#include "adapter/ownership.h"
#include "adapter/site.h"
#include "data/row_codec.h"

namespace syncline::adapter {
namespace {

class RecordWriter final : public Outlet::Writer {
 public:
  RecordWriter(Courier courier, const Ledger& ledger)
      : courier_(std::move(courier)), ledger_(ledger), mends_references_(!ledger.note(kHasStaleReferences).empty()) {
    courier_.settle_open_creations();
  }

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
  void finish() override {
    courier_.note_creations();
    if (mends_references_) ledger_.set_note(kHasStaleReferences, "");
  }

 private:
  Courier courier_;
  Ledger ledger_;
  bool mends_references_;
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
    Ledger ledger = adapter_.ledger(courier.structure().name);
    claim(ledger, courier.structure());
    return std::make_unique<RecordWriter>(std::move(courier), ledger);
  }

  void start(const SyncOptions& options) override {
    OutletTarget::start(options);
    adopts_ = options.adopt;
  }
  void expect(const Identity& source) override { owner_ = {source.address, source.database}; }
  bool wants_all(const TableName& table) override {
    return !adapter_.ledger(table.display()).note(kHasStaleReferences).empty();
  }
  void end() override { sync_.reset(); }

 private:
  void claim(Ledger& ledger, const Structure& structure) {
    if (subscribes_with(adapter_, structure.name))
      refuse_others(ledger, structure.name, "Remove that subscriber first, or name the system as another adapter.");
    const Claim claim = claim_of(ledger, owner_);
    if (claim == Claim::Others && !adopts_)
      refuse_others(ledger, structure.name, "To write this source's rows too, give --adopt.");
    // Where the outside system assigns the ids, its own records are never touched.
    if (claim == Claim::Free && !adopts_ && !structure.assigns_ids && has_records(structure)) {
      throw Error(ErrorKind::Usage,
                  fmt::format("the adapter's {} has records that Syncline did not put there", structure.name),
                  "To replace those that have a row's id, give --adopt.");
    }
    adapter_.store().transaction([&] { take_over(ledger, owner_); });
  }

  bool has_records(const Structure& structure) {
    const Json request{{"structure", structure.name}, {"after", nullptr}, {"limit", 1}, {"page", nullptr}};
    try {
      return adapter_.ask("getRecords", request, cancellation_,
                          [](const Json& page) { return !page.at("records").empty() || !page.at("next").is_null(); });
    } catch (const Error& error) {
      if (error.code() != kUnsupported) throw;
      return false;
    }
  }

  Owner owner_;
  bool adopts_ = false;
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
