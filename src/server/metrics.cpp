#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "report/publishing.h"
#include "server/api.h"

namespace syncline::server {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

class Families {
 public:
  // A name that ends in _total is a counter's. A null has no sample.
  void add(const std::string& name, const char* help, Labels labels, const Json& value) {
    if (value.is_null()) return;
    auto family = std::ranges::find(all_, "syncline_" + name, &prometheus::MetricFamily::name);
    const auto type = name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
    if (family == all_.end()) family = all_.insert(family, {"syncline_" + name, help, type});
    prometheus::ClientMetric& sample = family->metric.emplace_back();
    sample.label = std::move(labels);
    sample.counter.value = sample.gauge.value =
        value.is_boolean() ? static_cast<double>(value.get<bool>()) : value.get<double>();
  }
  [[nodiscard]] std::string text() const { return prometheus::TextSerializer().Serialize(all_); }

 private:
  std::vector<prometheus::MetricFamily> all_;
};

// Prometheus gives the label `job` to its own jobs.
void add_job(Families& families, const Json& job) {
  const prometheus::ClientMetric::Label name{"name", job.at("name")};
  const Json& totals = job.at("totals");
  for (const char* change : {"inserted", "updated", "deleted"})
    families.add("rows_total", "Rows written.", {name, {"change", change}}, totals.at(change));
  for (const char* status : {"done", "attention", "held", "failed", "stopped"})
    families.add("runs_total", "Runs that have ended.", {name, {"status", status}}, totals.at("runs").value(status, 0));
  families.add("errors_total", "Failed runs, and failures of a run that follows.", {name}, totals.at("errors"));
  families.add("failures", "Failures in a row.", {name}, job.at("failures"));
  families.add("lag_seconds", "The target has all that is older than this.", {name}, job.at("lag_seconds"));
  families.add("running", "Whether a run is under way.", {name}, job.at("state") == "running");
  families.add("paused", "Whether the job is paused.", {name}, job.at("paused"));
  const Json& run = job.at(job.at("schedule").at("follow") == true && !job.at("run").is_null() ? "run" : "last_run");
  if (run.is_null()) return;
  families.add("rejected_rows", "Rows that wait in the rejects table.", {name}, run.at("rejected"));
  families.add("lag_bytes", "How far it is behind the source's log.", {name}, run.value("lag_bytes", Json()));
  families.add("retained_bytes", "The log that the source keeps for it.", {name}, run.value("retained_bytes", Json()));
}

void add_subscriber(Families& families, const std::string& publisher, const Json& subscriber) {
  const Labels labels = {{"name", publisher}, {"subscriber", subscriber.at("name")}};
  families.add("backlog_changes", "Changes that the subscriber has yet to get.", labels,
               subscriber.at("behind_changes"));
  families.add("backlog_seconds", "The age of the oldest of them.", labels, subscriber.at("behind_seconds"));
  families.add("waiting_conflicts", "Conflicts that wait for a person.", labels, subscriber.at("waiting_conflicts"));
  families.add("service_locked", "Whether it has a service lock.", labels, !subscriber.at("service_lock").is_null());
}

// Backlogs are measured in the publishers' databases. One that hangs does not hold up a scrape.
class Metrics {
 public:
  explicit Metrics(const Parts& parts) : parts_(parts) {}

  std::string text() {
    Families families;
    for (const Json& job : parts_.scheduler.status()) add_job(families, job);
    for (const adapter::Adapter* adapter : parts_.outside.adapters())
      families.add("adapter_connected", "Whether the adapter is there.", {{"adapter", adapter->id()}},
                   adapter->status().at("connected"));
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(3);
    for (const auto& [name, measured] : measure()) {
      const Json subscribers = measured.wait_until(deadline) == std::future_status::ready ? measured.get() : Json();
      families.add("publisher_up", "Whether its backlog could be measured.", {{"name", name}}, !subscribers.is_null());
      for (const Json& subscriber : subscribers) add_subscriber(families, name, subscriber);
    }
    return families.text();
  }

 private:
  using Measures = std::map<std::string, std::shared_future<Json>>;

  Measures measure() {
    const std::lock_guard lock(mutex_);
    Measures former = std::exchange(measures_, {});
    for (const ScheduledJob& job : parts_.scheduler.jobs()) {
      const auto* work = std::get_if<Publishing>(&job.work);
      if (work == nullptr) continue;
      std::shared_future<Json>& measure = measures_[job.name] = former[job.name];
      if (measure.valid() && measure.wait_for(std::chrono::seconds(0)) != std::future_status::ready) continue;
      const auto promise = std::make_shared<std::promise<Json>>();
      measure = promise->get_future().share();
      const bool has_started =
          parts_.visits.in_background([&visits = parts_.visits, promise, database = work->database] {
            Json subscribers;
            try {
              visits.make([&](const Environment& environment) {
                Publisher publisher(database, environment, 1);
                subscribers = subscribers_json(report_subscribers(publisher, {}), 0);
              });
            } catch (const std::exception&) {
              subscribers = nullptr;
            }
            promise->set_value(subscribers);
          });
      if (!has_started) promise->set_value(Json());
    }
    return measures_;
  }

  Parts parts_;
  std::mutex mutex_;
  Measures measures_;
};

}  // namespace

void add_metrics_handler(Handlers& handlers, const Parts& parts) {
  handlers["getMetrics"].run = [metrics = std::make_shared<Metrics>(parts)](Request& /*request*/) {
    return HttpAnswer{200, "text/plain; version=0.0.4; charset=utf-8", metrics->text()};
  };
}

}  // namespace syncline::server
