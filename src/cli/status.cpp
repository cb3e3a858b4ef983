#include "cli/job_arguments.h"
#include "cli/json.h"
#include "cli/outcomes.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "data/temporal.h"
#include "publish/site_store.h"
#include "sync/bookkeeping.h"

namespace syncline::cli {
namespace {

// The age of the source's snapshot that the table last caught up with.
std::optional<double> lag_seconds(const TableStatus& table) {
  const auto done = std::ranges::find(table.runs, "done", &PastRun::status);
  if (done == table.runs.end()) return std::nullopt;
  return static_cast<double>(temporal::now() - std::max(done->started, done->as_of)) / temporal::kMicrosPerSecond;
}

Json run_json(const PastRun& run) {
  Json json = {{"started", time_text(run.started)}, {"seconds", run.seconds}, {"status", run.status},
               {"inserted", run.inserted},          {"updated", run.updated}, {"deleted", run.deleted},
               {"rejected", run.rejected}};
  if (!run.error.empty()) json["error"] = run.error;
  return json;
}

Json table_json(const TableStatus& table) {
  const TableRecord& record = table.record;
  Json runs = Json::array();
  for (const PastRun& run : table.runs) runs.push_back(run_json(run));
  const auto lag = lag_seconds(table);
  const PastRun last = table.runs.empty() ? PastRun() : table.runs[0];
  return {{"name", record.source_table.display()},
          {"target", record.target_table.display()},
          {"source", record.source_address},
          {"capture", name_of(table.capture)},
          {"settings", record.settings},
          {"position",
           {{"loaded", table.loaded},
            {"rows", table.rows},
            {"at", table.position.empty() ? Json() : Json(table.position)}}},
          {"lag_seconds", lag ? Json(*lag) : Json()},
          {"lag_bytes", last.lag_bytes < 0 ? Json() : Json(last.lag_bytes)},
          {"retained_bytes", last.retained_bytes < 0 ? Json() : Json(last.retained_bytes)},
          {"rejects", table.rejects},
          {"last_run", runs.empty() ? Json() : runs[0]},
          {"runs", runs}};
}

void print_tables(const std::vector<TableStatus>& tables) {
  std::vector<std::vector<std::string>> rows = {
      {"table", "capture", "last run (UTC)", "result", "position", "inserted", "updated", "deleted", "rejects", "lag"}};
  for (const TableStatus& table : tables) {
    const PastRun last = table.runs.empty() ? PastRun() : table.runs[0];
    const auto lag = lag_seconds(table);
    rows.push_back({table.record.target_table.display(), std::string(name_of(table.capture)),
                    table.runs.empty() ? "-" : time_text(last.started).substr(0, 19),
                    table.runs.empty() ? "-" : last.status,
                    (table.loaded ? "" : "loading, ") + plural(table.rows, "row"), with_separators(last.inserted),
                    with_separators(last.updated), with_separators(last.deleted), with_separators(table.rejects),
                    lag ? spoken_seconds(*lag) : "-"});
  }
  print_columns(rows, 5);
  PastRun most;
  for (const TableStatus& table : tables) {
    if (!table.runs.empty()) most.lag_bytes = std::max(most.lag_bytes, table.runs[0].lag_bytes);
    if (!table.runs.empty()) most.retained_bytes = std::max(most.retained_bytes, table.runs[0].retained_bytes);
  }
  if (most.lag_bytes >= 0) {
    fmt::print("At the last run it was {} behind the source's log, and the source kept {} for it.\n",
               plural(most.lag_bytes, "byte"), plural(most.retained_bytes, "byte"));
  }
  for (const TableStatus& table : tables) {
    if (!table.runs.empty() && !table.runs[0].error.empty()) {
      fmt::print("{}: {}\n", printable(table.record.target_table.display()), printable(table.runs[0].error));
    }
  }
}

// A database can be a publisher, a subscriber and a target at once.
int run_status(const Address& address, const Invocation& invocation) {
  Progress progress;
  const Environment environment{invocation.drivers, invocation.cancellation, progress};
  const Tunnel way(address, invocation.cancellation);
  const auto target = invocation.drivers.open_target(way.address(), invocation.cancellation);
  Json json = Json::object();
  if (PublisherStore(*target).is_installed()) {
    Publisher publisher(address, environment, 1);
    const std::vector<SubscriberReport> reports = report_subscribers(publisher, {});
    json["subscribers"] = subscribers_json(reports, 2);
    if (!invocation.json) print_subscribers(reports);
  }
  if (SiteStore site(*target); site.load()) {
    json["subscriber"] = {{"name", site.name},
                          {"service_lock", site.service_lock.empty() ? Json() : Json(site.service_lock)}};
    if (!invocation.json)
      fmt::print(
          "This is subscriber {}. {}\n", printable(site.name),
          site.service_lock.empty() ? "It is in service." : "It has a service lock: " + printable(site.service_lock));
  }
  std::vector<TableStatus> tables =
      json.empty() || target->store().format() != 0 ? read_status(address, environment) : std::vector<TableStatus>();
  std::erase_if(tables, [](const TableStatus& table) { return table.record.source_address == kPublisherSource; });
  if (!invocation.json && (json.empty() || !tables.empty())) print_tables(tables);
  json["tables"] = Json::array();
  for (const TableStatus& table : tables) json["tables"].push_back(table_json(table));
  if (invocation.json) print_json(json);
  return kExitDone;
}

}  // namespace

Command status_command() {
  Command command{.name = "status",
                  .summary = "Show each table's last run, position, lag and rejects; of a publisher, its subscribers."};
  const auto arguments =
      JobArguments::declare(command, "TARGET | JOB", [](const OptionSpec& spec) { return spec.name == "target-ssh"; });
  command.run = [arguments](const Invocation& invocation) {
    return run_status(arguments->single(&Job::target).target, invocation);
  };
  return command;
}

}  // namespace syncline::cli
