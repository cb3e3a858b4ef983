#include "cli/outcomes.h"

#include <ranges>

#include "base/strings.h"
#include "cli/output.h"
#include "data/temporal.h"

namespace syncline::cli {
namespace {

std::string counts_text(const Counts& counts) {
  return fmt::format("+{} ~{} -{}", with_separators(counts.inserted), with_separators(counts.updated),
                     with_separators(counts.deleted));
}

std::string short_time(std::int64_t time) { return time == 0 ? "-" : time_text(time).substr(0, 19); }

std::string state_of(const Subscriber& subscriber) {
  if (!subscriber.service_lock.empty()) return subscriber.active ? "locked" : "locked, inactive";
  return subscriber.active ? "active" : "inactive";
}

}  // namespace

int show_outcomes(const std::vector<Outcome>& outcomes, bool json) {
  const int status = exit_status_of(outcomes);
  std::vector<std::vector<std::string>> rows = {
      {"subscriber", "result", "imported", "exported", "conflicts", "waiting", "time"}};
  for (const Outcome& each : outcomes) {
    rows.push_back({each.name, std::string(name_of(each.status)), counts_text(each.imported),
                    counts_text(each.exported), with_separators(each.conflicts), with_separators(each.waiting),
                    spoken_seconds(each.seconds)});
  }
  if (json) {
    print_json(outcomes_json(outcomes));
  } else {
    print_columns(rows, 2);
    for (const Outcome& each : outcomes) {
      for (const std::string& note : each.notes) fmt::print("{}: {}\n", each.name, printable(note));
    }
    if (std::ranges::any_of(outcomes, [](const Outcome& each) { return each.waiting > 0 || each.conflicts > 0; }))
      fmt::print("See the conflicts with: syncline conflicts PUBLISHER\n");
  }
  (void)std::fflush(stdout);
  for (const Outcome& each : outcomes) {
    if (each.error) print_error(*each.error, "subscriber " + each.name);
  }
  return status;
}

void print_subscribers(const std::vector<SubscriberReport>& reports) {
  std::vector<std::vector<std::string>> rows = {
      {"subscriber", "state", "address", "last served (UTC)", "site", "behind", "lag", "waiting"}};
  for (const auto& [subscriber, backlog, log] : reports) {
    rows.push_back({subscriber.name, state_of(subscriber), subscriber.address,
                    short_time(subscriber.progress.confirmed.time), std::to_string(subscriber.number),
                    plural(backlog.changes, "change"),
                    backlog.oldest == 0 ? "-" : spoken_seconds(behind_seconds(backlog)),
                    with_separators(subscriber.progress.waiting)});
  }
  print_columns(rows, 4);
  for (const auto& [subscriber, backlog, log] : reports) {
    if (!subscriber.description.empty()) fmt::print("{}: {}\n", subscriber.name, printable(subscriber.description));
    if (!subscriber.service_lock.empty()) {
      fmt::print("{}: {}\n", subscriber.name, printable(subscriber.service_lock));
    } else if (!log.empty() && log[0].outcome != "done") {
      fmt::print("{}: {}\n", subscriber.name, printable(log[0].outcome));
    }
  }
}

void print_log(const SubscriberReport& report, size_t most_entries) {
  std::vector<std::vector<std::string>> rows = {
      {"started (UTC)", "direction", "last transaction", "outcome", "cycle", "inserted", "updated", "deleted"}};
  for (const LogEntry& entry : std::span(report.log).first(std::min(report.log.size(), most_entries))) {
    rows.push_back({short_time(entry.started), entry.is_export ? "export" : "import",
                    short_time(entry.last_transaction), entry.outcome.substr(0, entry.outcome.find(':')),
                    std::to_string(entry.cycle), with_separators(entry.counts.inserted),
                    with_separators(entry.counts.updated), with_separators(entry.counts.deleted)});
  }
  fmt::print("\n");
  print_columns(rows, 4);
}

}  // namespace syncline::cli
