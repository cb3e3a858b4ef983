#include "cli/job_arguments.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "data/temporal.h"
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
  for (const TableStatus& table : tables) {
    if (!table.runs.empty() && !table.runs[0].error.empty()) {
      fmt::print("{}: {}\n", printable(table.record.target_table.display()), printable(table.runs[0].error));
    }
  }
}

}  // namespace

Command status_command() {
  Command command{.name = "status", .summary = "Show each table's last run, position, lag and rejects."};
  const auto arguments =
      JobArguments::declare(command, "TARGET | JOB", [](const OptionSpec& spec) { return spec.name == "target-ssh"; });
  command.run = [arguments](const Invocation& invocation) {
    Progress progress;
    const std::vector<TableStatus> tables =
        read_status(arguments->single(&Job::target).target, {invocation.drivers, invocation.cancellation, progress});
    Json list = Json::array();
    for (const TableStatus& table : tables) list.push_back(table_json(table));
    invocation.json ? print_json({{"tables", list}}) : print_tables(tables);
    return kExitDone;
  };
  return command;
}

}  // namespace syncline::cli
