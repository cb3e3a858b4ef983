#include "cli/running.h"

#include "cli/progress.h"
#include "sync/run.h"

namespace syncline::cli {

RunReport run_jobs(const std::vector<Job>& jobs, Purpose purpose, const Invocation& invocation) {
  Progress progress;
  RunReport all;
  for (const Job& job : jobs) {
    RunReport report = run_job(job, purpose, {invocation.drivers, invocation.cancellation, progress});
    if (jobs.size() == 1) return report;
    if (report.error) all.tables.push_back({.job = job.name, .error = report.error});
    std::ranges::move(report.tables, std::back_inserter(all.tables));
    for (const std::string& note : report.notes) all.notes.push_back(job.name + ": " + note);
    all.seconds += report.seconds;
    if (invocation.cancellation.requested()) break;
  }
  all.of_several_jobs = true;
  return all;
}

bool chooses_or_connects(const OptionSpec& spec) {
  return spec.name == "table" || spec.name == "exclude" || spec.name.ends_with("-ssh");
}

}  // namespace syncline::cli
