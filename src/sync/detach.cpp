#include "sync/detach.h"

#include <fmt/format.h>

#include <set>

#include "net/tunnel.h"
#include "state/stream.h"
#include "sync/selection.h"
#include "sync/source_changes.h"

namespace syncline {
namespace {

Capture mode_of(const TableRecord& record) { return TableOptions::from(record.settings).wanted_capture(); }

// One end of the job, which may be out of reach.
template <class End>
struct Side {
  std::optional<Tunnel> way;
  std::unique_ptr<End> end;
  std::optional<Error> failure;
  Identity identity;

  template <class Open>
  Side(const Address& address, Cancellation& cancellation, Open open) : identity{.address = address.canonical()} {
    try {
      end = open(way.emplace(address, cancellation).address());
      identity = end->identity();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Cancelled) throw;
      failure = error;
    }
  }
};

class Detacher {
 public:
  Detacher(const Job& job, const Environment& environment)
      : job_(job),
        environment_(environment),
        target_(
            job.target, environment.cancellation,
            [&](const Address& address) { return environment.drivers.open_target(address, environment.cancellation); }),
        source_(
            job.source, environment.cancellation,
            [&](const Address& address) { return environment.drivers.open_source(address, environment.cancellation); }),
        selection_(job.options, source_.identity.default_schema, {}, false) {}

  Detached run() {
    if (target_.end) records_ = load_records(target_.end->store());
    std::set<std::string> addresses;
    for (const StoredRecord& stored : records_) addresses.insert(stored.record.source_address);
    std::erase_if(records_, [&](const StoredRecord& stored) { return !stored.record.is_from(source_.identity); });
    if (records_.empty() && source_.failure && (!addresses.empty() || target_.failure)) throw Error(*source_.failure);
    const bool cleaned = source_.end && source_.end->installer() != nullptr && clean_source();
    if (target_.failure) {
      if (!cleaned) throw Error(*target_.failure);
      result_.notes.push_back(fmt::format("Only the source was changed: {}", target_.failure->what()));
    } else if (records_.empty() && !addresses.empty() && !cleaned) {
      throw Error(ErrorKind::Usage, "no table of the target comes from that source",
                  fmt::format("Its sources are {}.", fmt::join(addresses, ", ")));
    } else if (target_.end->store().format() != 0) {
      clean_target();
    }
    std::ranges::sort(result_.tables, {}, &Detached::Entry::name);
    return std::move(result_);
  }

 private:
  // A table of which the target has no record may have been set up by a run that got no further.
  [[nodiscard]] bool may_have(const TableName& table, Capture mode) const {
    const auto found = std::ranges::find(records_, table, [](const StoredRecord& s) { return s.record.source_table; });
    if (found != records_.end()) return mode_of(found->record) == mode;
    return records_.empty() ||
           std::ranges::any_of(records_, [&](const StoredRecord& s) { return mode_of(s.record) == mode; });
  }

  std::optional<Departure> plan_departure() {
    Source& source = *source_.end;
    const bool expected =
        std::ranges::any_of(records_, [](const StoredRecord& s) { return mode_of(s.record) == Capture::Trigger; });
    std::vector<Reader> readers;
    try {
      readers = source.feed()->readers();
    } catch (const Error& error) {
      if (expected || error.kind() != ErrorKind::Failed) throw;
      return std::nullopt;  // another user's history
    }
    const auto leaves = [&](const Reader& reader) {
      return selection_.takes(reader.table) &&
             (reader.target_database == target_.identity.database || reader.target_address == target_.identity.address);
    };
    if (std::ranges::any_of(readers, leaves) || (readers.empty() && (expected || records_.empty())))
      return Departure(source, readers, leaves, {});
    std::set<std::string> others;
    for (const Reader& reader : readers) others.insert(reader.target_address);
    if (records_.empty() && !others.empty())
      result_.notes.push_back(fmt::format("The source keeps its history for {}.", fmt::join(others, ", ")));
    return std::nullopt;
  }

  // Gives whether there was anything to remove.
  bool clean_source() {
    Source& source = *source_.end;
    std::vector<std::vector<std::string>> stamps;
    for (const Table& table : source.snapshot()) {
      if (table.name.name.starts_with(kOwnPrefix) || !table.base || !selection_.takes(table.name)) continue;
      if (may_have(table.name, Capture::Stamp)) stamps.push_back(source.installer()->stamp_removal(table));
    }
    const std::optional<Departure> departure = plan_departure();
    source.release();
    std::vector<std::string>& statements = result_.source_statements;
    if (departure) statements = departure->statements();
    if (departure && !job_.options.dry_run) departure->carry_out(kPatienceSeconds, environment_);
    for (const std::vector<std::string>& removal : stamps) {
      for (const std::string& statement : removal) {
        if (std::ranges::count(statements, statement) == 0) statements.push_back(statement);
      }
      if (!removal.empty() && !job_.options.dry_run)
        insist([&] { source.installer()->run(removal); }, kPatienceSeconds, environment_);
    }
    return !statements.empty() || (departure && !departure->leavers().empty());
  }

  void clean_target() {
    Target& target = *target_.end;
    StateStore& store = target.store();
    auto rejects = store.count_rejects();
    bool installed = false;
    if (!job_.options.dry_run) target.begin();
    for (const auto& [record, epoch] : records_) {
      if (!selection_.takes(record.source_table)) continue;
      const bool has_marks = !record.key.empty() && TableOptions::from(record.settings).deletes == Deletes::Soft;
      result_.tables.push_back({record.target_table, has_marks, rejects[record.id()]});
      installed = installed || mode_of(record) == Capture::Stamp || mode_of(record) == Capture::Trigger;
      if (job_.options.dry_run) continue;
      if (!store.advance_stream(record.id(), 0, epoch)) throw_contended();
      store.remove_table(record.id());
    }
    if (installed && source_.failure) {
      result_.notes.emplace_back(
          "The source could not be reached, so its triggers are still there. If it comes back, run this command "
          "again.");
    }
    if (job_.options.dry_run) return;
    if (store.tables().empty()) store.uninstall();
    target.commit();
  }

  const Job& job_;
  const Environment& environment_;
  Side<Target> target_;
  Side<Source> source_;
  const Selection selection_;
  std::vector<StoredRecord> records_;  // from this source
  Detached result_;
};

}  // namespace

Detached detach(const Job& job, const Environment& environment) { return Detacher(job, environment).run(); }

}  // namespace syncline
