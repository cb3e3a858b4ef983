#include "sync/detach.h"
#include "cli/job_arguments.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/running.h"

namespace syncline::cli {
namespace {

int run_detach(const std::vector<Job>& jobs, const Invocation& invocation) {
  Progress progress;
  Json tables = Json::array();
  bool marks = false;
  std::uint64_t rejects = 0;
  std::vector<std::string> statements;
  std::vector<std::string> notes;
  for (const Job& job : jobs) {
    Detached detached = detach(job, {invocation.drivers, invocation.cancellation, progress});
    std::ranges::move(detached.source_statements, std::back_inserter(statements));
    std::ranges::move(detached.notes, std::back_inserter(notes));
    for (const Detached::Entry& table : detached.tables) {
      tables.push_back({{"name", table.name.display()}, {"has_marks", table.has_marks}, {"rejects", table.rejects}});
      marks = marks || table.has_marks;
      rejects += table.rejects;
    }
  }
  const bool dry_run = jobs[0].options.dry_run;
  if (invocation.json) {
    print_json({{"exit_status", kExitDone},
                {"dry_run", dry_run},
                {"tables", tables},
                {"source_statements", statements},
                {"notes", notes}});
    return kExitDone;
  }
  if (dry_run && !statements.empty()) fmt::print("-- In the source:\n");
  for (const std::string& statement : dry_run ? statements : std::vector<std::string>())
    fmt::print("{};\n", printable(statement));
  if (!dry_run && !statements.empty()) fmt::print("Removed the change capture from the source.\n");
  for (const std::string& note : notes) fmt::print("{}\n", printable(note));
  fmt::print("{} {}. The rows stay.\n", dry_run ? "Would detach" : "Detached", plural(tables.size(), "table"));
  if (marks) fmt::print("Deleted rows keep their marks. Read the live ones with: WHERE {} IS NULL\n", kDeletedAt);
  if (rejects > 0)
    fmt::print("{} of the source never arrived as rejects, and that list goes too.\n", plural(rejects, "row"));
  return kExitDone;
}

}  // namespace

Command detach_command() {
  Command command{.name = "detach",
                  .summary = "Remove the triggers from SOURCE and the bookkeeping from TARGET, and keep the data."};
  const auto arguments = JobArguments::declare(command, "SOURCE TARGET | JOB", [](const OptionSpec& spec) {
    return chooses_or_connects(spec) || spec.name == "dry-run";
  });
  command.run = [arguments](const Invocation& invocation) { return run_detach(arguments->jobs(), invocation); };
  return command;
}

}  // namespace syncline::cli
