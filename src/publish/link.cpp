#include "publish/link.h"

#include <fmt/format.h>

#include "base/crash_point.h"
#include "base/strings.h"
#include "data/temporal.h"

namespace syncline {
namespace {

Error service_lock_error(const Subscriber& subscriber) {
  return {
      ErrorKind::Held, "it has a service lock: " + subscriber.service_lock,
      fmt::format("Nothing is exported to it. See the plan with: syncline subscriber recover PUBLISHER {} --dry-run",
                  subscriber.name)};
}

}  // namespace

std::string_view name_of(Outcome::Status status) {
  return split("done|inactive|busy|unreachable|locked|held|failed", '|').at(static_cast<size_t>(status));
}

Outcome Link::guarded(const std::function<void()>& work) {
  const Stopwatch watch;
  outcome_ = {.name = subscriber_.name};
  is_logged_ = is_staging_ = false;
  caught_up_ = 0;
  import_log_ = {.started = temporal::now()};
  export_log_ = {.is_export = true, .started = import_log_.started};
  try {
    const Publisher::Lock lock(publisher_, number_);
    std::optional<Subscriber> stored = publisher_.desk()->store.subscriber(number_);
    if (!stored) throw Error(ErrorKind::Usage, "it has been removed", "", kRemoved);
    subscriber_ = std::move(*stored);
    outcome_.name = subscriber_.name;
    if (lock) {
      try {
        work();
      } catch (const Error& error) {
        fail(error);
      }
    } else {
      outcome_.status = Outcome::Status::Busy;
    }
  } catch (...) {
    site_.reset();
    outcome_.status = Outcome::Status::Failed;
    if (!outcome_.error) outcome_.error = current_error();
  }
  outcome_.waiting = subscriber_.progress.waiting;
  outcome_.seconds = watch.seconds();
  return outcome_;
}

void Link::fail(const Error& error) {
  site_.reset();
  outcome_.error = error;
  if (outcome_.status == Outcome::Status::Done)
    outcome_.status = error.kind() == ErrorKind::Held ? Outcome::Status::Held : Outcome::Status::Failed;
  if (error.kind() == ErrorKind::Cancelled) return;
  for (LogEntry* entry : {&import_log_, &export_log_}) {
    if (entry->outcome == "running") entry->outcome = fmt::format("{}: {}", name_of(outcome_.status), error.what());
  }
  // Whether the last commit took effect is not known, so the subscriber is read again.
  const Pool<Desk>::Lease desk = publisher_.desk();
  subscriber_ = desk->store.subscriber(number_).value_or(subscriber_);
  desk->store.update(subscriber_, [&] {
    log(import_log_, desk->store);
    log(export_log_, desk->store);
  });
}

void Link::update(const std::function<void(PublisherStore&)>& work) {
  const Pool<Desk>::Lease desk = publisher_.desk();
  desk->store.update(subscriber_, [&] { work(desk->store); });
}

void Link::log(LogEntry& entry, PublisherStore& store) {
  if (import_log_.cycle == 0) import_log_.cycle = export_log_.cycle = subscriber_.progress.cycles + 1;
  subscriber_.progress.cycles = entry.cycle = import_log_.cycle;
  is_logged_ = true;
  store.log(subscriber_, entry);
}

Outcome Link::serve() {
  return guarded([this] {
    if (!subscriber_.service_lock.empty()) {
      outcome_.status = Outcome::Status::Locked;
      outcome_.error = service_lock_error(subscriber_);
    } else if (!subscriber_.active) {
      outcome_.status = Outcome::Status::Inactive;
    } else {
      const Stopwatch watch;
      while (!try_cycle(watch)) publisher_.environment().cancellation.sleep(options_.retry_pause);
    }
  });
}

// A changed table, or a row that the application has locked, is worth another try.
bool Link::try_cycle(const Stopwatch& since_first) {
  try {
    cycle();
    return true;
  } catch (const Error& error) {
    const bool met_lock = (error.kind() == ErrorKind::Contended && !error.code().empty()) || error.code() == kDeadlock;
    const double patience = met_lock ? 10 : 60;
    if (since_first.seconds() > patience || (!met_lock && error.code() != redefined_error().code())) throw;
  }
  site_.reset();
  is_staging_ = false;
  subscriber_ = publisher_.desk()->store.subscriber(number_).value_or(subscriber_);
  return false;
}

void Link::connect() {
  constexpr int kMostAttempts = 3;
  for (int attempt = 1; !site_; ++attempt) {
    try {
      defined_ = 0;
      site_ = options_.open_site(subscriber_, subscriber_.is_new() && !subscriber_.progress.offered);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Cancelled) throw;
      if (attempt == kMostAttempts || error.kind() != ErrorKind::Transient) {
        outcome_.status = Outcome::Status::Unreachable;
        throw Error(ErrorKind::Failed, error.what(), error.hint(), error.code());
      }
      publisher_.environment().cancellation.sleep(options_.retry_pause * attempt);
    }
  }
}

void Link::adopt_offer(const SiteStatus& status) {
  const std::optional<Delivery>& offered = subscriber_.progress.offered;
  if (offered && offered->mark == status.applied) update([this](PublisherStore& store) { store.confirm(subscriber_); });
}

void Link::cycle() {
  const Stopwatch watch;
  thorough_ = !since_thorough_ || since_thorough_->seconds() > std::max(5.0, 20 * thorough_seconds_) ||
              options_.logs_idle_cycles;
  connect();
  const SiteStatus status = site_->status();
  crash_point("status-read");
  const Disagreement disagreement = compare_histories(subscriber_, status);
  if (disagreement || !status.service_lock.empty()) {
    lock_out(disagreement, status);
    return;
  }
  adopt_offer(status);
  site_->acknowledge(subscriber_.progress.imported);
  define();
  exchange();
  conclude();
  if (thorough_) {
    since_thorough_.emplace();
    thorough_seconds_ = watch.seconds();
  }
}

void Link::conclude() {
  if (!is_logged_ && !thorough_) return;
  update([this](PublisherStore& store) {
    for (LogEntry* entry : {&import_log_, &export_log_}) {
      entry->outcome = "done";
      log(*entry, store);
    }
    Delivery& confirmed = subscriber_.progress.confirmed;
    confirmed.time = std::max(confirmed.time, caught_up_);
  });
}

void Link::note_gap(const SiteStatus& status) {
  Progress& progress = subscriber_.progress;
  update([&](PublisherStore& /*store*/) {
    progress.gap = widened_gap(progress, status);
    if (status.acknowledged.serial > progress.imported.serial) progress.imported = status.acknowledged;
  });
}

// The publisher's own lock comes last, so a cycle that is cut short here does it all again.
void Link::lock_out(const Disagreement& disagreement, const SiteStatus& status) {
  const std::string reason = disagreement ? disagreement.reason(status) : status.service_lock;
  if (disagreement.publisher_went_back) note_gap(status);
  if (disagreement.publisher_went_back && !disagreement.subscriber_went_back && status.service_lock.empty()) {
    define();
    import_new({true, options_.max_delete}, Importer::Mode::InGap);
  }
  // A database that is another subscriber's own, and no copy, goes on serving that.
  if (!disagreement.is_another || status.is_copy) site_->lock(reason);
  if (options_.on_service_lock) options_.on_service_lock(subscriber_, reason);
  update([&](PublisherStore& store) {
    subscriber_.service_lock = reason;
    subscriber_.active = subscriber_.active && !disagreement.publisher_went_back;
    for (LogEntry* entry : {&import_log_, &export_log_}) {
      entry->outcome = "locked: " + reason;
      log(*entry, store);
    }
  });
  site_.reset();
  outcome_.status = Outcome::Status::Locked;
  outcome_.error = service_lock_error(subscriber_);
}

}  // namespace syncline
