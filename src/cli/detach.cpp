#include "cli/job_arguments.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/running.h"
#include "sync/bookkeeping.h"

namespace syncline::cli {
namespace {

int run(const std::vector<Job>& jobs, const Invocation& invocation) {
  Progress progress;
  Json tables = Json::array();
  bool marks = false;
  std::uint64_t rejects = 0;
  for (const Job& job : jobs) {
    for (const Detached& table : detach(job, {invocation.drivers, invocation.cancellation, progress})) {
      tables.push_back({{"name", table.name.display()}, {"has_marks", table.has_marks}, {"rejects", table.rejects}});
      marks = marks || table.has_marks;
      rejects += table.rejects;
    }
  }
  const bool dry_run = jobs[0].options.dry_run;
  if (invocation.json) {
    print_json({{"exit_status", kExitDone}, {"dry_run", dry_run}, {"tables", tables}});
    return kExitDone;
  }
  fmt::print("{} {}. The rows stay.\n", dry_run ? "Would detach" : "Detached", plural(tables.size(), "table"));
  if (marks) fmt::print("Deleted rows keep their marks. Read the live ones with: WHERE {} IS NULL\n", kDeletedAt);
  if (rejects > 0)
    fmt::print("{} of the source never arrived as rejects, and that list goes too.\n", plural(rejects, "row"));
  return kExitDone;
}

}  // namespace

Command detach_command() {
  Command command{.name = "detach", .summary = "Remove SOURCE's bookkeeping from TARGET, and keep the data."};
  const auto arguments = JobArguments::declare(command, "SOURCE TARGET | JOB", [](const OptionSpec& spec) {
    return chooses_or_connects(spec) || spec.name == "dry-run";
  });
  command.run = [arguments](const Invocation& invocation) { return run(arguments->jobs(), invocation); };
  return command;
}

}  // namespace syncline::cli
