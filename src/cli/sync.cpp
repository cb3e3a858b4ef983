#include "cli/job_arguments.h"
#include "cli/json.h"
#include "cli/running.h"
#include "cli/summary.h"

namespace syncline::cli {

Command sync_command() {
  Command command{.name = "sync", .summary = "Copy SOURCE to TARGET, or send what has changed since the last run."};
  const auto arguments = JobArguments::declare(command, "SOURCE TARGET | JOB", [](const OptionSpec&) { return true; });
  command.run = [arguments](const Invocation& invocation) {
    const std::vector<Job> jobs = arguments->jobs();
    const bool dry_run = std::ranges::all_of(jobs, [](const Job& job) { return job.options.dry_run; });
    const RunReport report = run_jobs(jobs, Purpose::Sync, invocation);
    invocation.json ? print_json(summary_json(report, dry_run)) : print_summary(report, dry_run);
    print_errors(report);
    return exit_status_of(report);
  };
  return command;
}

}  // namespace syncline::cli
