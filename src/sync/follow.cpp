#include "sync/follow.h"

#include "data/temporal.h"
#include "sync/grace.h"
#include "sync/rounds.h"
#include "sync/side_load.h"

namespace syncline {
namespace {

using std::chrono::milliseconds;

bool is_passing(const Error& error) {
  return error.kind() == ErrorKind::Transient || error.kind() == ErrorKind::Contended;
}

class Follower {
 public:
  Follower(Job job, const Environment& environment)
      : job_(std::move(job)),
        outer_(environment),
        grace_(environment.cancellation),
        inner_{environment.drivers, grace_.inner, environment.observer} {}

  RunReport run() {
    const Stopwatch watch;
    try {
      while (true) outer_.cancellation.sleep(next_attempt());
    } catch (...) {
      if (const Error error = current_error(); error.kind() != ErrorKind::Cancelled) total_.error = error;
    }
    add_to_total(side_load_.end());
    for (TableReport& table : total_.tables) {
      table.job = job_.name;
      if (table.error && (table.error->kind() == ErrorKind::Cancelled || is_passing(*table.error))) table.error.reset();
    }
    total_.seconds = watch.seconds();
    return std::move(total_);
  }

 private:
  // Gives how long to wait before another.
  milliseconds next_attempt() {
    RunReport report;
    std::optional<Error> cause;
    try {
      attempt(report);
    } catch (const Error& error) {
      cause = error;
    }
    add_to_total(report);
    if (cause && (cause->kind() == ErrorKind::Cancelled || (!has_worked_ && !is_passing(*cause)))) throw Error(*cause);
    const auto is_wrong = [](const TableReport& table) {
      return table.error && table.error->kind() == ErrorKind::Usage;
    };
    if (!has_worked_ && !report.tables.empty() && std::ranges::all_of(report.tables, is_wrong))
      throw Error(ErrorKind::Cancelled, "");  // the tables say why
    outer_.cancellation.check();
    for (const TableReport& table : report.tables) {
      if (!cause && table.error && is_passing(*table.error)) cause = table.error;
    }
    if (!cause) return pause_;
    const milliseconds delay(std::min(100 << std::min(failures_++, 7), 5000));
    outer_.observer.retrying(*cause, std::chrono::duration<double>(delay).count());
    return delay;
  }

  void attempt(RunReport& report) {
    if (side_load_.has_ended()) add_to_total(side_load_.end());
    Attempt attempt(job_, Purpose::Sync, inner_);
    attempt.put_aside_in(side_load_.aside);
    const Stopwatch watch;
    Source::Definitions definitions = attempt.source().definitions({});
    attempt.run(report, {});
    side_load_.start();
    const auto has = [&](auto test) { return std::ranges::any_of(report.tables, test); };
    const bool failed = has([](const TableReport& table) { return table.error.has_value(); });
    has_worked_ = has_worked_ || report.tables.empty() || has([](const TableReport& table) { return !table.error; });
    if (!failed) job_.options.reload = job_.options.adopt = false;
    if (!attempt.can_go_on()) {  // each pass needs a new plan
      outer_.observer.following(report, total_with(report), watch.seconds());
      if (!failed && !attempt.has_more()) failures_ = 0;
      take_more(attempt, report);
      const auto period = job_.options.reconcile_seconds;
      pause_ =
          milliseconds(period ? *period * 1000 : static_cast<std::int64_t>(std::max(5.0, 20 * watch.seconds()) * 1000));
      return;
    }
    Rounds rounds(attempt, report, job_.options, std::move(definitions), watch.seconds());
    show(report, rounds);
    // Plans that have been carried out describe the past.
    if (has([](const TableReport& table) {
          return !table.statements.empty() || (table.error && is_passing(*table.error));
        }) ||
        !has_worked_)
      return;
    failures_ = 0;
    job_.options.reload = false;
    // A table that is held, or has failed, gets another try with a new plan. So does a view, whose changes do not show.
    const double lifetime_seconds = std::max(failed ? 10.0 : 3600.0, 20 * watch.seconds());
    try {
      do {
        outer_.cancellation.sleep(rounds.pause());
        if (!rounds.run_one()) return;
        show(report, rounds);
      } while (watch.seconds() < lifetime_seconds && !side_load_.has_ended());
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Cancelled && !grace_.inner.requested()) rounds.report_progress(true);
      throw;
    }
  }

  void take_more(Attempt& attempt, RunReport& report) {
    attempt.fall_silent();
    while (attempt.has_more()) {
      outer_.cancellation.check();
      Intake& intake = *attempt.source().intake();
      if (!intake.await()) continue;
      const std::uint64_t written = total_with(report).written();
      attempt.run(report, {});
      if (total_with(report).written() > written) failures_ = 0;
      const std::int64_t lag = intake.reading().as_of == 0 ? 0 : temporal::now() - intake.reading().as_of;
      outer_.observer.following(report, total_with(report), static_cast<double>(lag) / temporal::kMicrosPerSecond);
    }
  }

  [[nodiscard]] Counts total_with(const RunReport& report) const {
    Counts total;
    for (const TableReport& table : total_.tables) total += table.counts;
    total.rejected = 0;
    for (const TableReport& table : report.tables) total += table.counts;
    return total;
  }

  void show(const RunReport& report, const Rounds& rounds) {
    outer_.observer.following(report, total_with(report),
                              static_cast<double>(temporal::now() - rounds.as_of()) / temporal::kMicrosPerSecond);
  }

  void add_to_total(const RunReport& report) {
    if (report.log) total_.log = report.log;
    for (const std::string& note : report.notes) total_.note(note);
    for (const TableReport& table : report.tables) {
      const auto place = std::ranges::lower_bound(total_.tables, table.name, {}, &TableReport::name);
      if (place == total_.tables.end() || place->name != table.name) {
        total_.tables.insert(place, table);
        continue;
      }
      const TableReport earlier = std::exchange(*place, table);
      place->counts += earlier.counts;
      place->counts.rejected = (table.error ? earlier : table).counts.rejected;
      place->seconds += earlier.seconds;
      for (const std::string& note : earlier.notes) place->note(note);
    }
  }

  Job job_;
  const Environment& outer_;
  Grace grace_;
  const Environment inner_;
  SideLoad side_load_{job_, inner_};
  RunReport total_;
  bool has_worked_ = false;
  int failures_ = 0;
  milliseconds pause_{50};
};

}  // namespace

RunReport follow_job(const Job& job, const Environment& environment) { return Follower(job, environment).run(); }

}  // namespace syncline
