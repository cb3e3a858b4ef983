#include "cli/running.h"

#include "base/thread_group.h"
#include "cli/progress.h"
#include "sync/follow.h"
#include "sync/run.h"

namespace syncline::cli {

RunReport run_jobs(const std::vector<Job>& jobs, Purpose purpose, const Invocation& invocation) {
  Progress progress;
  const Environment environment{invocation.drivers, invocation.cancellation, progress};
  std::vector<RunReport> reports(jobs.size());
  const auto follows = [&](const Job& job) {
    return purpose == Purpose::Sync && job.options.follow && !job.options.dry_run;
  };
  ThreadGroup followers([] {});
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (follows(jobs[i])) followers.start([&, i] { reports[i] = follow_job(jobs[i], environment); });
  }
  for (size_t i = 0; i < jobs.size() && (i == 0 || !invocation.cancellation.requested()); ++i) {
    Job job = jobs[i];
    job.options.follow = false;
    if (!follows(jobs[i])) reports[i] = run_job(job, purpose, environment);
  }
  followers.join();
  if (jobs.size() == 1) return std::move(reports[0]);
  RunReport all{.of_several_jobs = true};
  for (size_t i = 0; i < jobs.size(); ++i) {
    RunReport& report = reports[i];
    if (report.error) all.tables.push_back({.job = jobs[i].name, .error = report.error});
    std::ranges::move(report.tables, std::back_inserter(all.tables));
    std::ranges::move(report.source_statements, std::back_inserter(all.source_statements));
    for (const std::string& note : report.notes) all.notes.push_back(jobs[i].name + ": " + note);
    all.seconds = follows(jobs[i]) ? std::max(all.seconds, report.seconds) : all.seconds + report.seconds;
  }
  return all;
}

bool is_for_following(const OptionSpec& spec) { return spec.name == "follow" || spec.name == "reconcile-every"; }

bool chooses_or_connects(const OptionSpec& spec) {
  return spec.name == "table" || spec.name == "exclude" || spec.name.ends_with("-ssh");
}

}  // namespace syncline::cli
