#include "sync/log_set_up.h"

#include <fmt/format.h>

#include "sync/capture_plan.h"
#include "sync/source_changes.h"

namespace syncline {
namespace {

Error lacking(const std::vector<ChangeLog::Lack>& lacks) {
  std::vector<std::string> whats;
  std::vector<std::string> remedies;
  for (const ChangeLog::Lack& lack : lacks) {
    whats.push_back(lack.what);
    remedies.push_back(lack.remedy);
  }
  return {ErrorKind::Failed, fmt::format("cannot read the source's log: {}", fmt::join(whats, "; ")),
          fmt::format("In the source: {}", fmt::join(remedies, " "))};
}

}  // namespace

LogSetUp::LogSetUp(ChangeLog* log, const Identity& target, std::span<Task* const> tasks) : log_(log) {
  if (log == nullptr) return;
  ChangeLog::Subscription subscription{.target = target};
  std::set<TableName> leavers;
  for (Task* task : tasks) {
    TablePlan& plan = task->plan;
    if (plan.capture.mode == Capture::Log) {
      const Installation installation = log->examine(plan.watch());
      if (plan.capture.blind_spot.empty()) plan.capture.blind_spot = installation.blind_spot;
      if (!installation.obstacle.empty()) fall_back_to_scan(plan, installation.obstacle);
    }
    if (plan.capture.mode == Capture::Log) {
      tasks_.push_back(task);
      subscription.wanted.push_back(plan.source.name);
    } else if (plan.before && TableOptions::from(plan.before->settings).wanted_capture() == Capture::Log) {
      leavers.insert(plan.source.name);
    }
  }
  if (const auto lacks = tasks_.empty() ? std::vector<ChangeLog::Lack>() : log->lacks(); !lacks.empty()) {
    fail_all(lacking(lacks));
    subscription.wanted.clear();
  }
  subscription.leaves = [&](const TableName& table) { return leavers.contains(table); };
  if (!tasks_.empty() || !leavers.empty()) plan_ = log->plan(subscription);
}

void LogSetUp::fail_all(const Error& error) {
  for (Task* task : std::exchange(tasks_, {})) task->report->error = error;
}

void LogSetUp::describe(RunReport& report) {
  std::ranges::copy(std::exchange(plan_, {}).statements, std::back_inserter(report.source_statements));
  for (Task* task : std::exchange(tasks_, {})) task->plan.capture = {};
}

void LogSetUp::carry_out(RunReport& report, double patience_seconds, const Environment& environment) {
  if (!is_needed()) return;
  try {
    insist([this] { log_->carry_out(); }, patience_seconds, environment);
    std::ranges::copy(plan_.statements, std::back_inserter(report.source_statements));
    for (const std::string& note : plan_.notes) report.note(note);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Failed) throw;
    if (tasks_.empty())
      report.note(fmt::format("What --capture log put into the source is still there: {}", error.what()));
    fail_all({ErrorKind::Failed, fmt::format("cannot set up its capture in the source: {}", error.what()),
              error.hint().empty()
                  ? "If rights are missing, the tables' owner can run the statements that --dry-run prints."
                  : error.hint(),
              error.code()});
  }
}

void LogSetUp::conclude() {
  if (is_needed())
    fail_all({ErrorKind::Transient, "what captures its changes was removed or changed during the set-up"});
  for (Task* task : tasks_) task->plan.capture.version = log_->examine(task->plan.watch()).version;
}

}  // namespace syncline
