#include "publish/publishing.h"

#include <fmt/format.h>

#include "base/pool.h"
#include "base/thread_group.h"
#include "data/temporal.h"
#include "publish/administration.h"
#include "publish/database_site.h"
#include "publish/sealed_address.h"
#include "sync/grace.h"

namespace syncline {
namespace {

using std::chrono::milliseconds;

constexpr size_t kMostOpenLinks = 32;

void add_to(Outcome& total, const Outcome& cycle) {
  const Outcome earlier = std::exchange(total, cycle);
  total.imported += earlier.imported;
  total.exported += earlier.exported;
  total.conflicts += earlier.conflicts;
  total.seconds += earlier.seconds;
  if (total.name.empty()) total.name = earlier.name;
  for (const std::string& note : earlier.notes) {
    if (std::ranges::count(total.notes, note) == 0) total.notes.push_back(note);
  }
}

class Service {
 public:
  Service(const Address& address, const PublishOptions& options, const Environment& environment,
          const std::function<void(const Outcome&)>& on_cycle)
      : address_(address),
        options_(options),
        outer_(environment.cancellation),
        grace_(environment.cancellation),
        environment_{environment.drivers, options.every ? grace_.inner : environment.cancellation,
                     environment.observer},
        on_cycle_(on_cycle) {}

  std::vector<Outcome> run() {
    for (int failures = 0; !is_over();) {
      try {
        serve_on_one_connection();
        break;
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::Cancelled && options_.every) break;
        if (!options_.every || (totals_.empty() && error.kind() != ErrorKind::Transient)) throw;
        const milliseconds delay(std::min(100 << std::min(failures++, 7), 5000));
        environment_.observer.retrying(error, std::chrono::duration<double>(delay).count());
        wait(outer_, delay);
      }
    }
    std::vector<Outcome> all;
    all.reserve(totals_.size());
    for (auto& entry : totals_) all.push_back(std::move(entry.second));
    return all;
  }

 private:
  [[nodiscard]] bool is_over() const {
    return outer_.requested() || (options_.until && temporal::now() >= *options_.until);
  }

  // Gives false if it was cut short.
  bool wait(Cancellation& cancellation, milliseconds period) const {
    if (options_.until) period = std::min(period, milliseconds((*options_.until - temporal::now()) / 1000 + 1));
    return cancellation.rest(period) && !is_over();
  }

  void serve(Publisher& publisher, const Subscriber& subscriber, const LinkOptions& options, Cancellation& stop) {
    Link link(publisher, subscriber.number, options);
    const milliseconds period = options_.every.value_or(milliseconds(0));
    for (int failures = 0;;) {
      const Stopwatch watch;
      Outcome outcome = link.serve();
      outcome.name = subscriber.name;
      if (options_.every && outcome.error && outcome.error->kind() == ErrorKind::Cancelled) return;
      on_cycle_(outcome);
      {
        const std::lock_guard lock(mutex_);
        add_to(totals_[subscriber.name], outcome);
      }
      if (outcome.error && outcome.error->code() == kRemoved) return;
      failures = outcome.error ? failures + 1 : 0;
      // A subscriber that is down is not called on many times a second.
      const milliseconds gap = std::max(period, milliseconds(std::min(failures, 10) * 200));
      if (!options_.every || !wait(stop, gap - milliseconds(static_cast<int>(watch.seconds() * 1000)))) return;
    }
  }

  // Each open link takes memory. One that goes on must stay open.
  void serve_in_turn(Publisher& publisher, const Subscriber& subscriber, const LinkOptions& options,
                     Cancellation& stop) {
    const Pool<int>::Lease turn = options_.every ? nullptr : turns_.acquire();
    serve(publisher, subscriber, options, stop);
  }

  // Throws if the publisher's database fails.
  void serve_on_one_connection() {
    Publisher publisher(address_, environment_, options_.parallel);
    std::vector<Subscriber> subscribers = chosen_subscribers(publisher.list(), options_.names);
    const LinkOptions options = link_options(options_, environment_, subscribers.size());
    Cancellation stop;
    ThreadGroup threads([&] { stop.request(); });
    std::set<int> served;
    do {
      for (const Subscriber& subscriber : subscribers) {
        if (served.insert(subscriber.number).second)
          threads.start([&, subscriber] { serve_in_turn(publisher, subscriber, options, stop); });
      }
      if (!options_.every || !wait(outer_, milliseconds(1000))) break;
      publisher.purge();
      publisher.check_connections();
      subscribers = publisher.list();
      if (!options_.names.empty()) subscribers.clear();
    } while (true);
    if (options_.every) stop.request();
    threads.join();
    try {
      publisher.purge();
    } catch (const Error&) {
      return;  // the rows are safe, and the cycles have said what ails the publisher
    }
  }

  const Address& address_;
  const PublishOptions& options_;
  Cancellation& outer_;
  Grace grace_;
  const Environment environment_;
  const std::function<void(const Outcome&)>& on_cycle_;
  Pool<int> turns_{std::make_unique<int>(), kMostOpenLinks, [] { return std::make_unique<int>(); }};
  std::mutex mutex_;
  std::map<std::string, Outcome> totals_;
};

}  // namespace

LinkOptions link_options(const PublishOptions& options, const Environment& environment, size_t subscribers) {
  const size_t memory_bytes =
      std::max<size_t>(options.memory_bytes / std::max<size_t>(subscribers, 1), size_t{1} << 20U);
  LinkOptions link{
      .open_site =
          [&environment, memory_bytes, open_other = options.open_other](const Subscriber& subscriber, bool may_be_new) {
            const Address address = unseal_address(subscriber.settings.sealed_address);
            return (address.is_database() ? OpenSite(open_database_site) : open_other)(address, may_be_new, environment,
                                                                                       memory_bytes / 2);
          },
      .export_limit = options.every ? std::optional(options.export_limit) : std::nullopt,
      .max_delete = options.max_delete,
      .memory_bytes = memory_bytes / 2,
      .logs_idle_cycles = !options.every || *options.every >= std::chrono::seconds(1)};
  if (subscribers > 1) link.head_start_delay = std::chrono::hours(24);  // the others keep the publisher busy
  if (options.on_service_lock.text.empty()) return link;
  link.on_service_lock = [hook = options.on_service_lock, &environment](const Subscriber& subscriber,
                                                                        const std::string& reason) {
    const ShellCommand command{
        hook.text, hook.folder, {"SYNCLINE_SUBSCRIBER=" + subscriber.name, "SYNCLINE_REASON=" + reason}};
    if (!run_command(command, environment.cancellation))
      fmt::print(stderr, "syncline: the --on-service-lock command failed for {}\n", subscriber.name);
  };
  return link;
}

std::vector<Outcome> publish(const Address& address, const PublishOptions& options, const Environment& environment,
                             const std::function<void(const Outcome&)>& on_cycle) {
  return Service(address, options, environment, on_cycle).run();
}

}  // namespace syncline
