#include "server/scheduler.h"

#include <fmt/core.h>
#include <malloc.h>

#include "data/temporal.h"
#include "report/words.h"
#include "server/log.h"

namespace syncline::server {
namespace {

using temporal::kMicrosPerSecond;

// Jobs that fall due together start a few at a time, or they would use up a database's connections. A run that lasts
// keeps no other waiting.
constexpr int kMostYoungRuns = 4;
constexpr std::int64_t kYouth = kMicrosPerSecond / 2;

void log_end(const Json& summary, const Run::State& state, bool has_recovered) {
  if (state.error || (state.counts.written() == 0 && !has_recovered && summary.at("status") != "stopped")) return;
  log(fmt::format("job {}: {}, {} in {}{}", summary.at("job").get<std::string>(),
                  summary.at("status") == "stopped" ? "stopped" : "done", plural(state.counts.written(), "change"),
                  spoken_seconds(summary.at("seconds")),
                  state.counts.rejected > 0 ? ", " + plural(state.counts.rejected, "reject") : ""));
}

}  // namespace

Scheduler::Scheduler(Run::Means means, LocalStore& store)
    : means_(std::move(means)),
      store_(store),
      history_(store),
      alarms_(means_.folder),
      last_id_(history_.last_id()),
      clock_([this] { keep_time(); }) {}

void Scheduler::configure(const std::vector<ScheduledJob>& jobs) {
  std::vector<JobState> fresh;
  for (const ScheduledJob& job : jobs) {
    const Json last = history_.list(job.name, INT64_MAX, 1);
    fresh.emplace_back(job, last.empty() ? Json() : last[0], !store_.setting("paused", job.name).empty());
  }
  const std::lock_guard lock(mutex_);
  for (auto& [name, state] : states_) state.is_removed = true;
  order_.clear();
  for (JobState& wanted : fresh) {
    order_.push_back(wanted.job.name);
    const auto [entry, is_new] = states_.try_emplace(wanted.job.name, wanted);
    JobState& state = entry->second;
    state.is_removed = false;
    const ScheduledJob former = std::exchange(state.job, wanted.job);
    if (!is_new && former.work == state.job.work && former.schedule == state.job.schedule) continue;
    if (state.run && state.run->job.schedule.follows) state.run->cancellation.request();
    state.reschedule(temporal::now());
  }
  for (auto& [name, state] : states_) {
    if (state.is_removed && state.run) state.run->cancellation.request();
  }
  changed_.notify_all();
}

void Scheduler::stop() {
  std::unique_lock lock(mutex_);
  if (std::exchange(is_stopping_, true)) return;
  changed_.notify_all();
  const auto interrupt = [this](bool all) {
    for (auto& [name, state] : states_) {
      if (state.run && (all || state.run->job.schedule.follows)) state.run->cancellation.request();
    }
  };
  interrupt(false);  // they end their round first
  changed_.wait_for(lock, std::chrono::seconds(2), [this] {
    return std::ranges::none_of(states_, [](const auto& entry) { return entry.second.run != nullptr; });
  });
  interrupt(true);
  lock.unlock();
  clock_.join();
  runs_.wait();
}

JobState& Scheduler::find(const std::string& name) {
  const auto found = states_.find(name);
  if (found == states_.end() || found->second.is_removed)
    throw Error(ErrorKind::Usage, "the job file has no job " + name, "", kNotFound);
  return found->second;
}

void Scheduler::launch(JobState& state, const std::string& trigger) {
  const auto run = std::make_shared<Run>(
      ++last_id_, state.job, trigger, [this, name = state.job.name](const Error& error) { on_trouble(name, error); });
  const auto ending = std::make_shared<std::promise<Json>>();
  if (!runs_.start([this, run, ending] { work(run, *ending); }))
    throw Error(ErrorKind::Transient, "the server has no thread to spare");
  state.run = run;
  state.ending = ending->get_future().share();
  state.wanted_again.clear();
}

void Scheduler::work(const std::shared_ptr<Run>& run, std::promise<Json>& ending) {
  history_.save(run->summary(), Json());
  const Json report = run->carry_out(means_);
  const Json summary = run->summary();
  history_.save(summary, report);
  const std::lock_guard lock(mutex_);
  JobState& state = states_.at(run->job.name);
  log_end(summary, run->state(), state.failures() > 0);
  if (const std::optional<Error> error = state.conclude(temporal::now()))
    alarms_.raise(state.job, *error, state.failures());
  has_freed_memory_ = true;
  ending.set_value(summary);
  changed_.notify_all();
}

void Scheduler::on_trouble(const std::string& name, const Error& error) {
  const std::lock_guard lock(mutex_);
  JobState& state = states_.at(name);
  if (state.note_failure(temporal::now())) alarms_.raise(state.job, error, state.failures());
}

std::int64_t Scheduler::launch_due(std::int64_t now) {
  std::erase_if(states_, [](const auto& entry) { return entry.second.is_removed && !entry.second.run; });
  std::int64_t next = JobState::kNever;
  int young = 0;
  std::vector<JobState*> waiting;
  for (auto& [name, state] : states_) {
    if (state.run && state.run->started_at > now - kYouth && state.run->started_at <= now) {
      ++young;
      next = std::min(next, state.run->started_at + kYouth);
    }
    if (state.run || state.is_paused) continue;
    if (state.due <= now || state.wanted_again == "api" ||
        (!state.wanted_again.empty() && !state.is_backing_off(now))) {
      waiting.push_back(&state);
    } else {
      next = std::min(next, state.due);
    }
  }
  std::ranges::sort(waiting, {}, [](const JobState* state) {
    return std::pair<std::int64_t, std::string_view>(state->wanted_again.empty() ? state->due : 0, state->job.name);
  });
  for (JobState* state : waiting) {
    if (young++ >= kMostYoungRuns) return std::min(next, now + kYouth);
    launch(*state, state->wanted_again.empty() ? "schedule" : std::string(state->wanted_again));
  }
  return next;
}

void Scheduler::keep_time() {
  std::unique_lock lock(mutex_);
  for (std::int64_t sampled = 0; !is_stopping_;) {
    const std::int64_t now = temporal::now();
    std::int64_t next = (now / kMicrosPerSecond + 1) * kMicrosPerSecond;
    try {
      next = std::min(next, launch_due(now));
    } catch (...) {
      log(current_error().what());
    }
    if (std::exchange(sampled, now / kMicrosPerSecond) != now / kMicrosPerSecond) {
      for (auto& [name, state] : states_) state.sample(now);
      if (std::exchange(has_freed_memory_, false)) static_cast<void>(malloc_trim(0));
    }
    changed_.wait_for(lock, std::chrono::microseconds(next - temporal::now()));
  }
}

Scheduler::Start Scheduler::start(const std::string& name, const std::string& trigger, bool queues) {
  const std::lock_guard lock(mutex_);
  JobState& state = find(name);
  if (is_stopping_) throw Error(ErrorKind::Transient, "the server is stopping");
  // A person may try a paused job once.
  if (state.is_paused && (state.job.schedule.follows || trigger != "api"))
    throw Error(ErrorKind::Held, fmt::format("job {} is paused", name), "Resume it.");
  const bool is_new = !state.run;
  if (is_new && trigger != "api" && state.is_backing_off(temporal::now())) {
    state.wanted_again = trigger;
    throw Error(ErrorKind::Held, fmt::format("job {} has failed, and runs again after a pause", name));
  }
  if (is_new) {
    launch(state, trigger);
  } else if (queues && !state.job.schedule.follows && !state.is_paused) {
    state.wanted_again = trigger;  // the present run may have passed what has changed
  }
  return {state.run->id, is_new, state.ending};
}

void Scheduler::set_paused(const std::string& name, bool paused) {
  (void)job(name);
  store_.set("paused", name, paused ? "true" : "");
  const std::lock_guard lock(mutex_);
  JobState& state = find(name);
  if (paused && state.run) state.run->cancellation.request();
  if (std::exchange(state.is_paused, paused) == paused) return;
  state.wanted_again.clear();
  state.reschedule(temporal::now());
  log(fmt::format("job {}: {}", name, paused ? "paused" : "resumed"));
  changed_.notify_all();
}

std::vector<ScheduledJob> Scheduler::jobs() const {
  const std::lock_guard lock(mutex_);
  std::vector<ScheduledJob> all;
  std::ranges::transform(order_, std::back_inserter(all),
                         [this](const std::string& name) { return states_.at(name).job; });
  return all;
}

ScheduledJob Scheduler::job(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return find(name).job;
}

Json Scheduler::status() const {
  const std::lock_guard lock(mutex_);
  Json all = Json::array();
  for (const std::string& name : order_) all.push_back(states_.at(name).json(temporal::now()));
  return all;
}

Json Scheduler::status(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return find(name).json(temporal::now());
}

Json Scheduler::series(const std::string& name, bool of_day) {
  const std::lock_guard lock(mutex_);
  return (of_day ? find(name).day : find(name).recent).json();
}

Json Scheduler::runs(const std::string& name, std::int64_t before_id, std::int64_t limit) const {
  Json all = history_.list(name, before_id, limit);
  const std::lock_guard lock(mutex_);
  for (Json& each : all) {
    const auto found = states_.find(each.at("job"));
    if (found != states_.end() && found->second.run && each.at("id") == found->second.run->id)
      each = found->second.run->summary();
  }
  return all;
}

Json Scheduler::run(std::int64_t id) const {
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [name, state] : states_) {
      if (!state.run || state.run->id != id) continue;
      // It is running until its record is there.
      Json present = state.run->summary();
      present.update({{"status", "running"}, {"progress", state.run->progress()}, {"report", nullptr}});
      return present;
    }
  }
  Json stored = history_.find(id);
  if (stored.is_null()) throw Error(ErrorKind::Usage, "there is no such run", "", kNotFound);
  return stored;
}

}  // namespace syncline::server
