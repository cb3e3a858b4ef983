#include "cli/differences.h"
#include "cli/job_arguments.h"
#include "cli/output.h"
#include "cli/running.h"
#include "cli/summary.h"

namespace syncline::cli {
namespace {

int verify(const std::vector<Job>& jobs, const Invocation& invocation) {
  const RunReport report = run_jobs(jobs, Purpose::Verify, invocation);
  const int status = verdict_of(report);
  if (invocation.json) {
    print_json(differences_json(report));
  } else {
    print_differences(report);
    if (status == kExitDone) fmt::print("Every value is equal.\n");
    if (status == kExitDifferent)
      fmt::print("The copy differs. If a sync does not close the gap, run verify with --repair.\n");
  }
  print_errors(report);
  return status;
}

int repair(const std::vector<Job>& jobs, const Invocation& invocation) {
  RunReport report = run_jobs(jobs, Purpose::Repair, invocation);
  const bool dry_run = jobs[0].options.dry_run;
  if (invocation.json) {
    Json json = summary_json(report, dry_run);
    for (Json& table : json["tables"])
      table.update({{"missing", table["inserted"]}, {"extra", table["deleted"]}, {"different", table["updated"]}});
    print_json(json);
  } else {
    print_summary(report, dry_run);
  }
  print_errors(report);
  return exit_status_of(report);
}

}  // namespace

Command verify_command() {
  Command command{.name = "verify", .summary = "Compare every value of SOURCE and TARGET."};
  const auto mend = std::make_shared<bool>(false);
  command.parameters.push_back(
      {"--repair", "", "Mend the rows that differ.", false, [mend](std::string_view) { *mend = true; }});
  const auto arguments = JobArguments::declare(command, "SOURCE TARGET | JOB", [](const OptionSpec& spec) {
    return spec.name != "reload" && !is_for_following(spec);
  });
  command.run = [arguments, mend](const Invocation& invocation) {
    return (*mend ? repair : verify)(arguments->jobs(), invocation);
  };
  return command;
}

}  // namespace syncline::cli
