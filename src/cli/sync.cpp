#include <memory>

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/summary.h"
#include "sync/run.h"

namespace syncline::cli {
namespace {

int run(const SyncJob& job, const Invocation& invocation) {
  RunReport report;
  {
    Progress progress;
    report = run_sync(job, {invocation.drivers, invocation.cancellation, progress});
  }
  invocation.json ? print_summary_json(report, job.options.dry_run) : print_summary(report, job.options.dry_run);
  (void)std::fflush(stdout);
  print_errors(report);
  return exit_status_of(report);
}

}  // namespace

Command sync_command() {
  const auto job = std::make_shared<SyncJob>();
  Command command{.name = "sync",
                  .summary = "Copy SOURCE to TARGET, or send what has changed since the last run.",
                  .run = [job](const Invocation& invocation) { return run(*job, invocation); }};
  command.parameters = {{"SOURCE", "", "postgres://USER@HOST/DATABASE, mysql://USER@HOST/DATABASE or a SQLite file",
                         false, [job](std::string_view text) { job->source = Address::parse(text); }},
                        {"TARGET", "", "An address of the same kinds", false,
                         [job](std::string_view text) { job->target = Address::parse(text); }}};
  for (const OptionSpec& spec : sync_options()) {
    command.parameters.push_back({"--" + std::string(spec.name), std::string(spec.value_name), std::string(spec.help),
                                  spec.repeatable,
                                  [job, &spec](std::string_view text) { spec.set(job->options, text); }});
  }
  return command;
}

}  // namespace syncline::cli
