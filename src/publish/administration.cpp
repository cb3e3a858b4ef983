#include "publish/administration.h"

#include <fmt/format.h>

#include "base/strings.h"
#include "publish/bindings.h"
#include "publish/sealed_address.h"
#include "publish/site_schema.h"
#include "publish/sums.h"
#include "sync/capture_plan.h"
#include "sync/selection.h"
#include "sync/settings.h"

namespace syncline {
namespace {

void merge_policies(Publication& publication, const std::map<std::string, std::string>& policies) {
  for (const auto& [entry, policy] : policies) publication.policies[entry] = policy;
  std::erase_if(publication.policies, [](const auto& entry) { return entry.second.empty(); });
}

void check_name(const NewSubscriber& wanted, const std::vector<Subscriber>& others, const Identity& publisher) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '_' || c == '.';
  };
  if (wanted.name.empty() || wanted.name.size() > 64 || !std::ranges::all_of(wanted.name, is_plain))
    throw Error(ErrorKind::Usage, "a subscriber's name is up to 64 letters, digits, dots, hyphens and underscores");
  const std::string address = wanted.address.canonical();
  if (address == publisher.address) throw Error(ErrorKind::Usage, "the publisher cannot be its own subscriber");
  for (const Subscriber& other : others) {
    if (other.name == wanted.name || other.address == address) {
      throw Error(
          ErrorKind::Usage,
          fmt::format("subscriber {} already has that {}", other.name, other.name == wanted.name ? "name" : "address"),
          "Remove it first, or choose another.");
    }
  }
}

// Gives what the capture means for the application.
std::set<std::string> check_tables(Desk& desk, const Subscriber& subscriber, const std::vector<Table>& tables) {
  const SubscriberSettings& settings = subscriber.settings;
  const SyncOptions choice{.tables = settings.tables, .excludes = settings.excludes};
  const std::vector<Table> chosen = Selection(choice, desk.names.default_schema, {}, false).choose(tables);
  if (chosen.empty()) throw Error(ErrorKind::Usage, "the publisher has no tables to share");
  const auto check_pattern = [&](const std::string& pattern) {
    if (std::ranges::none_of(chosen, [&](const Table& table) { return desk.names.match(pattern, table.name); }))
      throw Error(ErrorKind::Usage, fmt::format("none of the subscriber's tables matches {}", pattern));
  };
  for (const auto& entry : settings.filters) check_pattern(entry.first);
  for (const auto& entry : settings.directions) check_pattern(entry.first);
  std::set<std::string> cautions;
  for (const Table& table : chosen) {
    Installation installation{.obstacle = lacks_identity(table)};
    if (const Index* key = table.natural_key()) {
      Watch watch{.table = &table};
      for (const std::string& name : key->columns) watch.key.push_back(*table.column(name));
      installation = desk.source->installer()->examine(watch);
    }
    if (!installation.obstacle.empty()) {
      throw Error(ErrorKind::Usage,
                  fmt::format("table {} cannot be shared, since {}", table.name.display(), installation.obstacle),
                  "Give it a primary key, or leave it out with --exclude.");
    }
    desk.source->check_access(table, subscriber.filter_of(table.name, desk.names));
    for (const std::string& caution : installation.cautions)
      cautions.insert(fmt::format("At the publisher, {}.", caution));
  }
  return cautions;
}

}  // namespace

std::vector<Subscriber> chosen_subscribers(std::vector<Subscriber> all, const std::vector<std::string>& names) {
  if (all.empty())
    throw Error(ErrorKind::Usage, "the publisher has no subscribers",
                "Add one with: syncline subscriber add PUBLISHER NAME ADDRESS");
  std::vector<std::string> known;
  std::ranges::transform(all, std::back_inserter(known), &Subscriber::name);
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0)
      throw Error(ErrorKind::Usage, "there is no subscriber " + without_credentials(name), did_you_mean(name, known));
  }
  std::erase_if(all,
                [&](const Subscriber& each) { return !names.empty() && std::ranges::count(names, each.name) == 0; });
  return all;
}

std::unique_ptr<Publisher::Lock> wait_for_lock(Publisher& publisher, int number) {
  for (const Stopwatch watch; watch.seconds() < 60;
       publisher.environment().cancellation.sleep(std::chrono::milliseconds(5))) {
    if (auto lock = std::make_unique<Publisher::Lock>(publisher, number); *lock) return lock;
  }
  throw Error(ErrorKind::Failed, "another process is serving the subscriber",
              "Run the command again when its cycle has ended.");
}

std::vector<std::string> add_subscriber(Publisher& publisher, const NewSubscriber& wanted) {
  Subscriber subscriber{
      .name = wanted.name,
      .description = wanted.description,
      .address = (wanted.address.is_named() ? wanted.address : as_database(wanted.address)).canonical(),
      .settings = wanted.settings};
  std::vector<std::string> notes;
  {
    const Pool<Desk>::Lease desk = publisher.desk();
    const std::vector<Subscriber> others = desk->store.subscribers();
    check_name(wanted, others, desk->source->identity());
    if (wanted.key_step && !others.empty() && *wanted.key_step != desk->store.publication().key_step)
      throw Error(ErrorKind::Usage, "--key-step can only be set with the first subscriber");
    std::vector<Table> tables = desk->source->snapshot();
    hide_stamps(tables);
    std::ranges::copy(check_tables(*desk, subscriber, tables), std::back_inserter(notes));
    check_policies(wanted.policies, tables, desk->names);
    desk->source->release();
    subscriber.settings.id = Mark::after(0).token;
    subscriber.settings.sealed_address = seal_address(wanted.address);
    desk->store.install();
    if (subscriber.is_remote()) desk->store.holdings.install(desk->target->tables());
    // Triggers first, so that a failure leaves no subscriber that cannot be served.
    std::vector<Subscriber> all = others;
    all.push_back(subscriber);
    desk->refresh(all);

    Transaction transaction(*desk->target);
    Publication publication = desk->store.publication(true);
    check_name(wanted, desk->store.subscribers(), desk->source->identity());
    if (publication.last_number == Publication::kMostSites)
      throw Error(ErrorKind::Usage, "a publisher can have 9,998 subscribers in all");
    subscriber.number = ++publication.last_number;
    publication.key_step = wanted.key_step.value_or(publication.key_step);
    merge_policies(publication, wanted.policies);
    desk->store.save(publication);
    desk->store.add(subscriber);
    transaction.commit();
  }
  const Pool<Desk>::Lease desk = publisher.fresh_desk(subscriber);
  const int step = desk->publication.key_step;
  std::set<std::string> cautions;
  for (const Shared& table : desk->shared_with(subscriber)) {
    if (!table.has_generated_key) continue;
    const std::string caution = interleave_keys(*desk->target, *table.live.table, step, Publication::kOwnNumber, 0);
    cautions.insert(
        caution.empty()
            ? fmt::format("Generated keys now go up in steps of {}, and each site has its own remainder.", step)
            : "At the publisher: " + caution);
    if (subscriber.number > step)
      cautions.insert(
          "There are more sites than --key-step, so this one shares its generated keys with another. Those that clash "
          "are parked.");
  }
  std::ranges::copy(cautions, std::back_inserter(notes));
  notes.insert(notes.begin(),
               fmt::format("Added {} as site {}. Its first cycle makes its tables: syncline publish PUBLISHER",
                           wanted.name, subscriber.number));
  return notes;
}

void set_policies(Publisher& publisher, const std::map<std::string, std::string>& policies) {
  const std::vector<Subscriber> subscribers = chosen_subscribers(publisher.list(), {});
  const Pool<Desk>::Lease desk = publisher.fresh_desk(subscribers[0]);
  check_policies(policies, desk->watcher.tables(), desk->names);
  Transaction transaction(*desk->target);
  Publication publication = desk->store.publication(true);
  merge_policies(publication, policies);
  desk->store.save(publication);
  transaction.commit();
}

void set_active(Publisher& publisher, const std::string& name, bool active) {
  const auto lock = wait_for_lock(publisher, chosen_subscribers(publisher.list(), {name})[0].number);
  Subscriber subscriber = chosen_subscribers(publisher.list(), {name})[0];
  if (active && !subscriber.service_lock.empty()) {
    throw Error(ErrorKind::Held, "it has a service lock: " + subscriber.service_lock,
                fmt::format("Put it back in service with: syncline subscriber recover PUBLISHER {}", name));
  }
  publisher.desk()->store.update(subscriber, [&] { subscriber.active = active; });
}

std::vector<std::string> remove_subscriber(Publisher& publisher, const std::string& name, const LinkOptions& options,
                                           bool forced) {
  const Subscriber subscriber = chosen_subscribers(publisher.list(), {name})[0];
  const auto lock = wait_for_lock(publisher, subscriber.number);
  std::vector<std::string> notes = {fmt::format("Removed {}. Its rows stay.", name)};
  try {
    const std::unique_ptr<Site> site = options.open_site(subscriber, subscriber.is_new());
    if (site->status().subscriber_id == subscriber.settings.id) {
      if (!forced && site->count_unsent() > 0) throw Error(ErrorKind::Held, "it has changes that it has not sent");
      site->leave();
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Cancelled) throw;
    if (!forced && !subscriber.is_new())
      throw Error(error.kind(), error.what(), "Publish first, so that none of its changes is lost, or give --force.");
    notes.push_back(fmt::format("Nothing was changed in its database: {}", error.what()));
  }
  const Pool<Desk>::Lease desk = publisher.desk();
  std::vector<Conflict> waiting = desk->store.conflicts.waiting_at(subscriber.number);
  for (Conflict& conflict : waiting) std::tie(conflict.waits_at, conflict.winner) = std::pair(0, Winner::Publisher);
  std::vector<Subscriber> others = desk->store.subscribers();
  std::erase_if(others, [&](const Subscriber& each) { return each.number == subscriber.number; });
  desk->refresh(others);
  Transaction transaction(*desk->target);
  desk->store.conflicts.replace(waiting);
  desk->store.remove(subscriber);
  transaction.commit();
  if (others.empty()) desk->store.uninstall();
  return notes;
}

std::vector<SubscriberReport> report_subscribers(Publisher& publisher, const std::vector<std::string>& names) {
  const std::vector<Subscriber> all = publisher.list();
  std::vector<SubscriberReport> reports;
  if (all.empty()) return reports;
  const Pool<Desk>::Lease desk = publisher.desk();
  desk->watcher.look([&](const Table& table) {
    return std::ranges::any_of(all, [&](const Subscriber& each) { return each.takes(table, desk->names); });
  });
  for (const Subscriber& subscriber : chosen_subscribers(all, names))
    reports.push_back({subscriber, measure_backlog(*desk, subscriber), desk->store.log_of(subscriber)});
  return reports;
}

}  // namespace syncline
