#include "sync/detach.h"

#include <fmt/format.h>

#include <set>

#include <deque>
#include "net/tunnel.h"
#include "state/stream.h"
#include "sync/bookmark.h"
#include "sync/partition_marks.h"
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

  // Nothing says which target a stamp is for, and a run that failed after the set-up has left no record of it. Another
  // target that uses it adds it again. Triggers go before columns, which heirs share with their parents.
  bool clean_source() {
    Source& source = *source_.end;
    std::vector<std::string> stamps;
    for (const Table& table : source.snapshot()) {
      if (table.name.name.starts_with(kOwnPrefix) || !table.base || !selection_.takes(table.name)) continue;
      for (std::string& statement : source.installer()->stamp_removal(table)) {
        if (std::ranges::count(stamps, statement) == 0)
          stamps.insert(statement.starts_with("ALTER") ? stamps.end() : stamps.begin(), std::move(statement));
      }
    }
    const std::optional<Departure> departure = plan_departure();
    ChangeLog* log = source.log();
    const auto leaves = [this](const TableName& table) { return selection_.takes(table); };
    const ChangeLog::Plan of_log = log == nullptr ? ChangeLog::Plan() : log->plan({target_.identity, {}, leaves, true});
    source.release();
    std::vector<std::string>& statements = result_.source_statements;
    if (departure) statements = departure->statements();
    statements.insert(statements.end(), of_log.statements.begin(), of_log.statements.end());
    if (log != nullptr && !of_log.is_ready && !job_.options.dry_run)
      insist([&] { log->carry_out(); }, kPatienceSeconds, environment_);
    statements.insert(statements.end(), stamps.begin(), stamps.end());
    if (departure && !job_.options.dry_run) departure->carry_out(kPatienceSeconds, environment_);
    if (!job_.options.dry_run) remove_stamps(stamps);
    return !statements.empty() || (departure && !departure->leavers().empty());
  }

  void remove_stamps(const std::vector<std::string>& statements) {
    std::deque<SourceChange> changes;
    for (const std::string& statement : statements) changes.push_back({{statement}});
    for (int round = 0; round < 2; ++round) {
      for (SourceChange& change : changes) {
        if (round > 0 && !std::exchange(change.error, std::nullopt)) continue;
        change_source(*source_.end->installer(), {&change}, kPatienceSeconds, environment_);
      }
    }
    const auto is_stamped = [](const StoredRecord& stored) { return mode_of(stored.record) == Capture::Stamp; };
    for (const SourceChange& change : changes) {
      if (!change.error) continue;
      const std::string message = fmt::format("the source refused {}: {}", change.statements[0], change.error->what());
      if (records_.empty() || std::ranges::any_of(records_, is_stamped))
        throw Error(ErrorKind::Failed, message,
                    "Remove what depends on the column, such as a view, and run the command again.");
      result_.notes.push_back("A stamp is still there, since " + message);
    }
  }

  void clean_target() {
    Target& target = *target_.end;
    StateStore& store = target.store();
    auto rejects = store.count_rejects();
    bool installed = false;
    std::optional<KnownIds> known;
    if (!job_.source.is_database() && target.outlet() == nullptr && !target.schema().traits().only_tells)
      known.emplace(target);
    if (!job_.options.dry_run) target.begin();
    for (const auto& [record, epoch] : records_) {
      if (!selection_.takes(record.source_table)) continue;
      const bool has_marks = !record.key.empty() && TableOptions::from(record.settings).deletes == Deletes::Soft;
      result_.tables.push_back({record.target_table, has_marks, rejects[record.id()]});
      installed = installed || (mode_of(record) != Capture::Scan && mode_of(record) != Capture::Cursor);
      if (job_.options.dry_run) continue;
      if (!store.advance_stream(record.id(), 0, epoch)) throw_contended();
      store.remove_table(record.id());
      store.remove_table(Bookmark::id_of(source_.identity));
      store.remove_table(PartitionMarks::id_of(source_.identity, record.source_table));
      if (known) known->forget(record.id());
    }
    if (installed && source_.failure) {
      result_.notes.emplace_back(
          "The source could not be reached, so its triggers or its replication slot are still there. If it comes back, "
          "run this command "
          "again.");
    }
    if (job_.options.dry_run) return;
    const bool is_last = store.tables().empty();
    if (is_last) store.uninstall();
    target.commit();
    if (is_last && target.outlet() != nullptr) {
      const std::filesystem::path folder = target.outlet()->outlet_traits().folder;
      std::filesystem::remove_all(folder);
      std::error_code has_others;
      std::filesystem::remove(folder.parent_path(), has_others);
    }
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
