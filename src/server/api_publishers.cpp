#include "publish/settlement.h"
#include "report/publishing.h"
#include "server/api.h"

namespace syncline::server {
namespace {

struct Call {
  const Parts& parts;
  const Request& request;
  const Publishing& work;
  Publisher& publisher;

  [[nodiscard]] Subscriber subscriber() const {
    std::vector<Subscriber> all = publisher.list();
    const auto found = std::ranges::find(all, request.at("subscriber"), &Subscriber::name);
    if (found == all.end()) throw Error(ErrorKind::Usage, "there is no such subscriber", "", kNotFound);
    return std::move(*found);
  }
};

Json subscriber_json(const Call& call) {
  return subscribers_json(report_subscribers(call.publisher, {call.subscriber().name}), SIZE_MAX).at(0);
}

Json list_conflicts(const Call& call) {
  const auto limit = static_cast<size_t>(call.request.count("limit", 50, 1000));
  const std::int64_t offset = call.request.count("offset", 0, 100'000);
  // Latest first. Only the places of those before the page are kept.
  std::set<std::pair<std::int64_t, std::int64_t>, std::greater<>> latest;
  std::int64_t total = 0;
  std::int64_t waiting = 0;
  each_conflict(call.publisher, call.request.is("waiting"), [&](const Conflict& conflict) {
    ++total;
    waiting += conflict.waits_at != 0 ? 1 : 0;
    latest.emplace(conflict.noted, conflict.id);
    if (latest.size() > offset + limit) latest.erase(std::prev(latest.end()));
  });
  Json conflicts = Json::array();
  for (auto each = std::next(latest.begin(), std::min(offset, std::ssize(latest))); each != latest.end(); ++each) {
    if (const auto conflict = call.publisher.desk()->store.conflicts.find(each->second))
      conflicts.push_back(conflict_json(*conflict));
  }
  return {{"total", total}, {"waiting", waiting}, {"conflicts", conflicts}};
}

Json settle(const Call& call) {
  const Json keep = call.request.body({"keep"}).value("keep", Json());
  if (keep != "publisher" && keep != "subscriber") throw Error(ErrorKind::Usage, "keep is publisher or subscriber");
  settle_conflict(call.publisher, call.request.count("conflict", 0),
                  keep == "publisher" ? Winner::Publisher : Winner::Subscriber);
  return Json::object();
}

Json recover(const Call& call) {
  const Json body = call.request.body({"dry_run", "rebuild"});
  const Recovery recovery{.rebuilds = body.value("rebuild", false), .dry_run = body.value("dry_run", false)};
  const Environment& environment = call.publisher.environment();
  const LinkOptions options = link_options({.max_delete = call.work.run.max_delete,
                                            .memory_bytes = call.work.run.memory_bytes,
                                            .open_other = call.parts.outside.open_site()},
                                           environment, 1);
  Link link(call.publisher, call.subscriber().number, options);
  // The scheduler's own cycles take the lock for a moment.
  for (const Stopwatch watch; watch.seconds() < 30; environment.cancellation.sleep(std::chrono::milliseconds(7))) {
    const Outcome outcome = link.recover(recovery);
    if (outcome.error) throw Error(*outcome.error);
    if (outcome.status != Outcome::Status::Busy) return outcomes_json({outcome}).at("subscribers").at(0);
  }
  throw Error(ErrorKind::Contended, "a cycle is serving the subscriber", "Try again.");
}

}  // namespace

void add_publisher_handlers(Handlers& handlers, const Parts& parts) {
  const auto add = [&](const char* operation, const std::function<Json(const Call&)>& make) {
    handlers[operation].run = [parts, make](Request& request) {
      const ScheduledJob job = parts.scheduler.job(request.at("publisher"));
      const auto* work = std::get_if<Publishing>(&job.work);
      if (work == nullptr) throw Error(ErrorKind::Usage, "that job is no publisher", "", kNotFound);
      Json result;
      parts.visits.make([&](const Environment& environment) {
        Publisher publisher(work->database, environment, 1);
        result = make({parts, request, *work, publisher});
      });
      return json_answer(result);
    };
  };
  add("listSubscribers", [](const Call& call) {
    return Json{{"subscribers", subscribers_json(report_subscribers(call.publisher, {}), 2)}};
  });
  add("getSubscriber", subscriber_json);
  for (const bool active : {true, false}) {
    add(active ? "activateSubscriber" : "deactivateSubscriber", [active](const Call& call) {
      set_active(call.publisher, call.subscriber().name, active);
      return subscriber_json(call);
    });
  }
  add("recoverSubscriber", recover);
  add("removeSubscriber", [](const Call& call) {
    const LinkOptions options =
        link_options({.open_other = call.parts.outside.open_site()}, call.publisher.environment(), 1);
    return Json{{"notes", call.parts.outside.remove_subscriber(call.publisher, call.subscriber().name, options,
                                                               call.request.is("force"))}};
  });
  add("listConflicts", list_conflicts);
  add("settleConflict", settle);
  add("reverseConflict", [](const Call& call) {
    reverse_conflict(call.publisher, call.request.count("conflict", 0));
    return Json::object();
  });
}

}  // namespace syncline::server
