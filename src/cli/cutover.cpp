#include "cli/differences.h"
#include "cli/job_arguments.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/running.h"
#include "cli/summary.h"
#include "sync/detach.h"

namespace syncline::cli {
namespace {

std::vector<std::string> left_behind(const RunReport& report) {
  constexpr std::string_view kPrefix = "not carried over: ";
  std::vector<std::string> parts;
  const auto add = [&](const std::vector<std::string>& notes, const std::string& where) {
    for (const std::string& note : notes) {
      if (const size_t at = note.find(kPrefix); at != std::string::npos)
        parts.push_back(where + note.substr(at + kPrefix.size()));
    }
  };
  add(report.notes, "");
  for (const TableReport& table : report.tables) add(table.notes, table.name.display() + ": ");
  return parts;
}

// The bookkeeping goes only when all is well, so the command can always be run again.
int run_cutover(std::vector<Job> jobs, const Invocation& invocation) {
  for (Job& job : jobs) {
    // It implies hard deletes. A table that ignores them has rows that only the target holds, and is refused.
    job.options.by_table.emplace_back("*", Settings{{"ddl", {"full"}}});
    std::erase(job.options.each_table["deletes"], "soft");
    for (auto& entry : job.options.by_table) std::erase(entry.second["deletes"], "soft");
  }
  const bool dry_run = jobs[0].options.dry_run;
  const RunReport synced = run_jobs(jobs, Purpose::Cutover, invocation);
  int status = exit_status_of(synced);
  Json json = summary_json(synced, dry_run);
  json["not_carried_over"] = left_behind(synced);
  if (!invocation.json) print_summary(synced, dry_run);
  print_errors(synced);
  if (status == kExitDone && !dry_run) {
    const RunReport verified = run_jobs(jobs, Purpose::Verify, invocation);
    // A row that changed during the check shows that the application is still writing.
    const bool moving =
        std::ranges::any_of(verified.tables, [](const TableReport& table) { return table.findings.changing > 0; });
    status = verdict_of(verified) == kExitDone && moving ? kExitDifferent : verdict_of(verified);
    json["verify"] = differences_json(verified);
    if (!invocation.json && status != kExitDone) print_differences(verified);
    print_errors(verified);
  }
  const bool done = status == kExitDone && !dry_run;
  if (done) {
    Progress progress;
    for (const Job& job : jobs) detach(job, {invocation.drivers, invocation.cancellation, progress});
  }
  json.update({{"exit_status", status}, {"detached", done}});
  if (invocation.json) {
    print_json(json);
  } else if (done) {
    fmt::print("Every value is equal, and the bookkeeping is gone. The application can now write to the target.\n");
  } else if (!dry_run) {
    fmt::print("The cutover is not finished. {}, then run it again.\n",
               status == kExitDifferent ? "Stop all writes to the source, or mend the target with verify --repair"
                                        : "Mend what is named above");
  }
  return status;
}

}  // namespace

Command cutover_command() {
  Command command{.name = "cutover",
                  .summary = "Finish a migration: sync with the full schema, verify, and remove the bookkeeping."};
  const auto arguments = JobArguments::declare(command, "SOURCE TARGET | JOB", [](const OptionSpec& spec) {
    return spec.set_for_run != nullptr && !is_for_following(spec);
  });
  command.run = [arguments](const Invocation& invocation) { return run_cutover(arguments->jobs(), invocation); };
  return command;
}

}  // namespace syncline::cli
