#include "report/publishing.h"
#include "server/api.h"
#include "sync/bookkeeping.h"

namespace syncline::server {
namespace {

HttpAnswer run_job(Scheduler& scheduler, const Request& request) {
  const bool waits = request.is("wait");
  if (waits && scheduler.job(request.at("job")).schedule.follows)
    throw Error(ErrorKind::Usage, "a job that follows has no end to wait for");
  Scheduler::Start start = scheduler.start(request.at("job"), "api");
  for (bool is_ours = start.is_new; waits && !request.call->is_gone();) {
    if (start.ending.wait_for(std::chrono::seconds(2)) != std::future_status::ready) continue;
    if (std::exchange(is_ours, true)) return json_answer(scheduler.run(start.id));
    start = scheduler.start(request.at("job"), "api", false);
  }
  return json_answer({{"id", start.id}, {"was_running", !start.is_new}}, 202);
}

Json list_rejects(const Parts& parts, const Request& request) {
  const ScheduledJob job = parts.scheduler.job(request.at("job"));
  const std::int64_t offset = request.count("offset", 0);
  const std::int64_t limit = request.count("limit", 100, 1000);
  Json rejects = Json::array();
  std::int64_t total = 0;
  const Job* sync = std::get_if<Job>(&job.work);
  if (sync == nullptr) return {{"total", total}, {"rejects", rejects}};
  parts.visits.make([&](const Environment& environment) {
    const Tunnel way(sync->target, environment.cancellation);
    const auto target = environment.drivers.open_target(way.address(), environment.cancellation);
    check_format(target->store());
    target->store().list_rejects([&](const Reject& reject) {
      if (total++ < offset || std::ssize(rejects) == limit) return;
      rejects.push_back({{"table", reject.table},
                         {"key", row_json(reject.key)},
                         {"values", row_json(reject.values)},
                         {"cause", reject.cause},
                         {"time", time_json(reject.time)}});
    });
  });
  return {{"total", total}, {"rejects", rejects}};
}

}  // namespace

void add_job_handlers(Handlers& handlers, const Parts& parts) {
  Scheduler& scheduler = parts.scheduler;
  const auto add = [&](const char* operation, auto make) {
    handlers[operation].run = [make](Request& request) { return json_answer(make(request)); };
  };
  add("listJobs", [&](Request& /*request*/) { return Json{{"jobs", scheduler.status()}}; });
  add("getJob", [&](Request& request) { return scheduler.status(request.at("job")); });
  handlers["runJob"].run = [&](Request& request) { return run_job(scheduler, request); };
  for (const bool pauses : {true, false}) {
    add(pauses ? "pauseJob" : "resumeJob", [&, pauses](Request& request) {
      scheduler.set_paused(request.at("job"), pauses);
      return scheduler.status(request.at("job"));
    });
  }
  add("getSeries", [&](Request& request) { return scheduler.series(request.at("job"), request.is("day")); });
  add("listRejects", [parts](Request& request) { return list_rejects(parts, request); });
  add("listRuns", [&](Request& request) {
    return Json{{"runs", scheduler.runs(request.text("job"), request.count("before", INT64_MAX),
                                        request.count("limit", 50, 1000))}};
  });
  add("getRun", [&](Request& request) { return scheduler.run(request.count("run", 0)); });
}

}  // namespace syncline::server
