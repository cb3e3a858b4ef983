#include "sync/table_export.h"

#include <fmt/format.h>

#include <numeric>

#include "base/channel.h"
#include "base/crash_point.h"
#include "base/thread_group.h"
#include "sync/guard.h"
#include "sync/reading.h"

namespace syncline {
namespace {

using Status = Outlet::Status;

// In the place of a fingerprint: the outlet may have any version of the row, or may never have had one.
constexpr std::uint64_t kUnsure = 0;
constexpr std::uint64_t kMaybeAdded = 2;

// A deleted row without a key can only be named by all its values.
std::vector<size_t> handle_cells(const Destination& destination, bool takes_changes) {
  std::vector<size_t> cells(takes_changes ? destination.columns.size() : 0);
  std::iota(cells.begin(), cells.end(), 0);
  return destination.key.empty() ? cells : destination.key;
}

}  // namespace

TableExport::TableExport(const Context& context, Source& source, Target& target, Task& task)
    : context_(context),
      source_(source),
      outlet_(*target.outlet()),
      traits_(outlet_.outlet_traits()),
      plan_(task.plan),
      report_(*task.report),
      writes_(context.purpose != Purpose::Verify && !context.options.dry_run),
      mapping_(plan_),
      handle_cells_(handle_cells(mapping_.destination, traits_.takes_changes)),
      handle_(handle_cells_.size()),
      table_(context, target, task.plan, report_),
      ledger_(open_ledger()),
      rejects_(table_.make_writer(target, mapping_, unsettled_)) {
  for (const std::string& text : plan_.notes) report_.note(text);
  report_.compared = true;
  report_.keeps_rejects = !traits_.folder.empty();
  if (plan_.other_source && !traits_.takes_any_source && !context.options.adopt) {
    throw Error(ErrorKind::Usage, "the target holds its rows from another source, " + *plan_.other_source,
                "Name another target, or replace them with --adopt.");
  }
}

// What a script does with the rows depends on its payload and parameters, so each such set has a ledger of its own.
KeyLedger TableExport::open_ledger() const {
  std::string owner = plan_.record.id();
  if (traits_.takes_any_source) {
    owner += plan_.record.source_address + '\0' + context_.options.payload.value_or("");
    for (const auto& [name, value] : context_.options.parameters) owner += '\0' + name + '=' + value;
  }
  std::string layout = mapping_.ordered ? "1" : "0";
  for (const size_t cell : handle_cells_) {
    const Column& column = mapping_.destination.columns[cell];
    layout += column.name + '\0' + column.type.base + '\0';
  }
  return {traits_.folder / fmt::format("{}-{:016x}.keys", plan_.record.id(), hash_64(owner)), hash_64(layout),
          handle_cells_.size()};
}

Table TableExport::keyed_table() const {
  Table table{.name = mapping_.table.name, .columns = mapping_.destination.columns};
  const std::vector<std::string> key = plan_.record.target_names(plan_.record.key);
  if (!key.empty()) table.indexes = {{.columns = key, .primary = true}};
  return table;
}

void TableExport::read(const std::function<void(Parcel&)>& take) {
  struct Stopped {};
  Channel<Parcel> channel(1);
  ThreadGroup reader([&] { channel.close(); });
  reader.start([&] {
    read_source(context_, source_, plan_, mapping_, {}, [&](Parcel& parcel) {
      if (!channel.send(parcel)) throw Stopped();
    });
    channel.close();
  });
  for (Parcel parcel; channel.receive(parcel);) take(parcel);
  reader.join();
}

void TableExport::run() {
  if (writes_) {
    if (!traits_.takes_changes)
      writer_ = outlet_.open(keyed_table(), plan_.options, context_.purpose == Purpose::Repair);
    if (traits_.takes_changes) changes_.emplace(1, context_.compare_bytes() / 8);
    table_.begin();
    table_.clear_rejects();
  }
  context_.observer.started(plan_.source, writes_ ? "copying" : "comparing", plan_.source.estimated_rows);
  RowComparer::Settings settings = comparer_settings(context_, mapping_, {.source_rows = plan_.source.estimated_rows});
  settings.handle_width = handle_cells_.size();
  settings.memory_bytes /= 2;
  RowComparer comparer(settings, [this](Difference what, const RowPrint& print, Row row) { note(what, print, row); });
  std::uint64_t live_rows = 0;
  const bool wants_all = context_.options.reload || (writes_ && outlet_.wants_all(mapping_.table.name));
  const bool trusts = !wants_all || !traits_.takes_changes || mapping_.destination.key.empty();
  had_ledger_ = !traits_.folder.empty() && plan_.epoch > 0 && outlet_.is_intact(mapping_.table.name, plan_.options) &&
                ledger_.read([&](const KeyLedger::Entry& entry) {
                  comparer.add_target({entry.identity, trusts ? entry.fingerprint : kUnsure}, false, entry.key);
                  ++live_rows;
                });
  if (writes_ && traits_.takes_changes && !had_ledger_ && !wants_all && plan_.epoch > 0 && ledger_.has_other_layout()) {
    throw Error(ErrorKind::Held, "its key has changed, so what the target has been sent can no longer be told",
                "Run once with --reload, which sends every row as new and no deletes.");
  }
  read([&](Parcel& parcel) { take(parcel, comparer); });
  comparer.finish();

  if (context_.purpose == Purpose::Verify) {
    report_.findings.rows = rows_;
    report_.absent = !had_ledger_;
    if (report_.absent) report_.note("the target has no such table, or it has been changed since it was written");
    if (traits_.takes_changes) report_.note("it was compared with what has been sent; the target itself was not read");
    return;
  }
  check_guard(table_.delete_limit(), live_rows, counts_.deleted, counts_.inserted);
  const Counts rejected = rejects_.flush();
  table_.state() = {.loaded = true};
  table_.state().digests.add(0, {.rows = rows_});
  if (writer_) std::exchange(writer_, nullptr)->finish();
  table_.begin();
  table_.commit(rejected);
  if (changes_) send_changes();
  changes_.reset();
}

void TableExport::take(Parcel& parcel, RowComparer& comparer) {
  rows_ += parcel.prints.size() + parcel.misfits.size();
  for (Parcel::Misfit& misfit : parcel.misfits) {
    has_unknown_rows_ = has_unknown_rows_ || misfit.is_unknown;
    if (context_.purpose == Purpose::Verify) {
      if (++report_.findings.unfit <= 5)
        report_.findings.examples.push_back({"unfit", misfit.reject.key, {}, misfit.reject.cause});
    } else {
      if (!report_.keeps_rejects && report_.notes.size() < 10) report_.note("left out: " + misfit.reject.cause);
      rejects_.reject(std::move(misfit.reject), 0);
    }
    if (traits_.takes_changes && misfit.has_identity)
      kept_.insert({misfit.print.identity.low, misfit.print.identity.high});
  }
  for (size_t i = 0; i < parcel.prints.size(); ++i) {
    const RowPrint& print = parcel.prints[i];
    remember(print, print.fingerprint, handle_of(parcel.rows[i]));
    comparer.add_source(print, parcel.rows[i]);
    counts_.zero_dates += print.zero_dates;
  }
  if (writer_) writer_->write(parcel.rows.rows(), {});
}

Row TableExport::handle_of(Row row) {
  std::ranges::transform(handle_cells_, handle_.begin(), [&](size_t cell) { return row[cell]; });
  return handle_;
}

void TableExport::remember(const RowPrint& print, std::uint64_t fingerprint, Row handle) {
  if (writes_ && !traits_.folder.empty()) ledger_.add({print.identity, fingerprint, handle});
}

void TableExport::note(Difference difference, const RowPrint& print, Row row) {
  Findings& findings = report_.findings;
  if (difference == Difference::Repeated && traits_.takes_changes) {
    remember(print, kUnsure, handle_of(row));
    if (context_.purpose != Purpose::Verify) rejects_.reject(row, "another row has the same key", 0);
    note_finding(findings.unfit, "unfit", handle_of(row));
  } else if (difference == Difference::Repeated) {
    counts_.inserted += had_ledger_ ? 0 : 1;
  } else if (difference == Difference::Extra) {
    // A row that was rejected is still in the source.
    if (traits_.takes_changes && (has_unknown_rows_ || kept_.contains({print.identity.low, print.identity.high}))) {
      remember(print, kUnsure, row);
      return;
    }
    if (plan_.ignores_deletes()) return;
    ++counts_.deleted;
    note_finding(findings.extra, "extra", row);
    hold(Status::Deleted, print, row);
  } else {
    // The comparer adds 1 where two entries disagree.
    const bool is_new = difference == Difference::Missing || (print.other_fingerprint & ~1ULL) == kMaybeAdded;
    ++(is_new ? counts_.inserted : counts_.updated);
    note_finding(is_new ? findings.missing : findings.different, is_new ? "missing" : "different", handle_of(row));
    hold(is_new ? Status::Added : Status::Modified, print, row);
  }
}

void TableExport::note_finding(std::uint64_t& count, const char* kind, Row handle) {
  if (context_.purpose != Purpose::Verify || ++count > 5) return;
  std::vector<NamedValue> cells;
  for (const size_t cell : handle_cells_) {
    const Column& column = mapping_.destination.columns[cell];
    cells.push_back({column.name, &column.type, handle[cells.size()]});
  }
  report_.findings.examples.push_back({kind, describe_cells(cells)});
}

// Changes wait for the guard.
void TableExport::hold(Status status, const RowPrint& print, Row row) {
  if (!changes_) return;
  std::vector<Value> whole(status == Status::Deleted ? mapping_.destination.columns.size() : 0);
  for (size_t i = 0; !whole.empty() && i < row.size(); ++i) whole[handle_cells_[i]] = row[i];
  if (!whole.empty()) row = whole;
  if (!mapping_.destination.key.empty())
    ledger_.doubt({print.identity, status == Status::Added ? kMaybeAdded : kUnsure, handle_of(row)});
  changes_->tail(0).append_raw(status);
  changes_->tail(0).append_raw(print.identity);
  encode_row(changes_->tail(0), row);
  changes_->added(0);
}

void TableExport::send_changes() {
  if (counts_.written() == 0 || !changes_) return;
  ledger_.commit_doubts();
  const std::unique_ptr<Outlet::Writer> writer = outlet_.open(keyed_table(), plan_.options, false);
  Batch batch(mapping_.destination.columns.size());
  std::vector<Status> statuses;
  std::vector<Hash128> identities;
  std::vector<Value> row(mapping_.destination.columns.size());
  const auto send = [&] {
    if (batch.empty()) return;
    for (Outlet::Refusal& refusal : writer->write(batch.rows(), statuses))
      take_back(statuses[refusal.row], identities[refusal.row], batch[refusal.row], std::move(refusal.cause));
    crash_point("changes-sent");
    batch.clear();
    statuses.clear();
    identities.clear();
  };
  changes_->replay(0, [&](const char*& at) {
    statuses.push_back(take_raw<Status>(at));
    identities.push_back(take_raw<Hash128>(at));
    decode_row(at, row);
    batch.add_copy(row);
    if (batch.size() == 1000 || batch.used_bytes() >= context_.batch_bytes()) send();
  });
  send();
  writer->finish();
  if (!has_refusals_) return;
  // One may only have come before a row that it refers to, so a further attempt is worth making.
  Counts refused = rejects_.flush();
  refused.refused = refused.rejected;
  table_.commit(refused);
}

void TableExport::take_back(Status status, const Hash128& identity, Row row, std::string cause) {
  has_refusals_ = true;
  table_.begin();
  rejects_.reject(row, std::move(cause), 0);
  ledger_.add({identity, status == Status::Added ? kMaybeAdded : kUnsure, handle_of(row)});
  std::uint64_t& written = status == Status::Added ? counts_.inserted : counts_.updated;
  --(status == Status::Deleted ? counts_.deleted : written);
}

void TableExport::conclude() {
  if (writes_ && !traits_.folder.empty()) ledger_.commit();
  if (context_.purpose != Purpose::Verify) table_.count(counts_);
}

}  // namespace syncline
