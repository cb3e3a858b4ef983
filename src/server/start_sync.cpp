#include "server/start_sync.h"

#include "publish/publisher.h"

namespace syncline::server {
namespace {

// A publisher that is out of reach may have nothing to do with it.
bool uses(const ScheduledJob& job, const Address& adapter, Visits& visits, std::string& doubt) {
  if (const Job* sync = std::get_if<Job>(&job.work)) return sync->source == adapter || sync->target == adapter;
  const auto& work = std::get<Publishing>(job.work);
  try {
    std::vector<Subscriber> all;
    visits.make([&](const Environment& environment) { all = Publisher(work.database, environment, 1).list(); });
    return std::ranges::any_of(all, [&](const Subscriber& each) {
      return each.address == adapter.canonical() &&
             (work.subscribers.empty() || std::ranges::count(work.subscribers, each.name) > 0);
    });
  } catch (const Error&) {
    doubt = "publisher " + job.name + " is out of reach";
    return false;
  }
}

}  // namespace

std::string start_sync(Scheduler& scheduler, Visits& visits, const std::string& adapter_id, bool waits) {
  const std::string failed = "SYNC_RUN_ERROR ";
  std::vector<Scheduler::Start> starts;
  std::string cause = "no job uses this adapter";
  for (const ScheduledJob& job : scheduler.jobs()) {
    try {
      if (uses(job, {.scheme = "adapter", .path = adapter_id}, visits, cause))
        starts.push_back(scheduler.start(job.name, "adapter"));
    } catch (const Error& error) {
      cause = error.what();
    }
  }
  if (starts.empty()) return failed + cause;
  // One that is under way may be waiting for this very adapter.
  std::string result = waits ? "SYNC_RUN_SUCCESS" : "SYNC_RUN_STARTED";
  for (const Scheduler::Start& start : starts) {
    if (!start.is_new) result = "SYNC_RUN_ALREADY_RUNNING";
    if (!start.is_new || !waits) continue;
    const Json summary = start.ending.get();
    if (summary.at("status") == "stopped") return failed + "the run was stopped";
    if (!summary.at("error").is_null()) return failed + summary.at("error").at("message").get<std::string>();
  }
  return result;
}

}  // namespace syncline::server
