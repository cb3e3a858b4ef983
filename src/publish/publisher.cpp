#include "publish/publisher.h"

#include <fmt/format.h>

#include "data/row_codec.h"
#include "data/temporal.h"

namespace syncline {

const Address& as_database(const Address& address) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): its one caller passes no temporary
  if (address.is_database()) return address;
  throw Error(ErrorKind::Usage, address.display() + " is no database",
              "Files and scripts work one way, with syncline sync.");
}

std::uint64_t Shared::layout_hash() const {
  std::string text;
  for (const Column& column : live.columns) text += fmt::format("{}\1{}\1", column.name, column.type.native);
  return hash_64(fmt::format("{}{}", text, fmt::join(live.key, ",")));
}

Desk::Desk(const Address& address, const Environment& environment)
    : source(environment.drivers.open_source(address, environment.cancellation)),
      target(environment.drivers.open_target(address, environment.cancellation)),
      store(*target),
      watcher(*source, "publisher", environment),
      publication(store.publication()),
      names{source->identity().default_schema, publication.former_names} {}

void Desk::note_renames(const Watcher::Renames& renames) {
  Transaction transaction(*target);
  publication = store.publication(true);
  for (const auto& [from, to] : renames) note_rename(publication.former_names, from, to);
  store.save(publication);
  transaction.commit();
  names.former = publication.former_names;
}

void Desk::refresh(const std::vector<Subscriber>& subscribers) {
  std::set<std::string> choices;
  for (const Subscriber& subscriber : subscribers)
    choices.insert(fmt::format("{}\2{}\3", fmt::join(subscriber.settings.tables, "\1"),
                               fmt::join(subscriber.settings.excludes, "\1")));
  std::string choice = fmt::to_string(fmt::join(choices, ""));
  publication = store.publication();
  const bool is_renamed = std::exchange(names.former, publication.former_names) != publication.former_names;
  if (choice == choice_ && !is_renamed && !watcher.is_stale()) return;
  choice_.reset();
  watcher.refresh(
      [&](const Table& table) {
        return std::ranges::any_of(subscribers, [&](const Subscriber& each) { return each.takes(table, names); });
      },
      [this](const Watcher::Renames& renames) { note_renames(renames); });
  choice_ = std::move(choice);
}

std::vector<Shared> Desk::shared_with(const Subscriber& subscriber, std::vector<std::string>* notes) {
  std::vector<Shared> all;
  for (const Table& table : watcher.tables()) {
    if (!subscriber.takes(table, names)) continue;
    if (!watcher.watched().contains(table.name)) {
      if (notes != nullptr && watcher.obstacles().contains(table.name))
        notes->push_back(
            fmt::format("{} is left out, since {}", table.name.display(), watcher.obstacles().at(table.name)));
      continue;
    }
    Shared& shared = all.emplace_back(Shared{.watched = &watcher.watched().at(table.name),
                                             .live = {.table = &table, .columns = table.columns},
                                             .rules = publication.rules_for(table, names),
                                             .filter = subscriber.filter_of(table.name, names),
                                             .direction = subscriber.direction_of(table.name, names)});
    std::ranges::copy_if(names.all_of(table.name), std::back_inserter(shared.former_names), [&](const TableName& name) {
      return name != table.name && std::ranges::count(watcher.tables(), name, &Table::name) == 0;
    });
    for (const Column& column : shared.watched->watch.key) {
      shared.live.key.push_back(table.column(column.name) - table.columns.data());
      shared.has_generated_key = shared.has_generated_key || column.counts();
    }
  }
  std::ranges::sort(all, {}, [](const Shared& shared) { return shared.name(); });
  return all;
}

Publisher::Publisher(const Address& address, const Environment& environment, size_t connections)
    : environment_(environment),
      way_(as_database(address), environment.cancellation),
      lock_holder_(environment.drivers.open_target(way_.address(), environment.cancellation)),
      desks_(std::make_unique<Desk>(way_.address(), environment), lock_holder_->concurrent() ? connections : 1,
             [this]() -> std::unique_ptr<Desk> {
               try {
                 return std::make_unique<Desk>(way_.address(), environment_);
               } catch (const Error&) {
                 return nullptr;  // the server allows no more
               }
             }) {}

Pool<Desk>::Lease Publisher::fresh_desk(const Subscriber& subscriber) {
  Pool<Desk>::Lease lease = desk();
  const std::lock_guard lock(list_mutex_);
  if (std::ranges::count(subscribers_, subscriber.number, &Subscriber::number) == 0)
    subscribers_ = lease->store.subscribers();
  lease->refresh(subscribers_);
  return lease;
}

void Publisher::check_connections() {
  std::vector<Pool<Desk>::Lease> idle;
  while (Pool<Desk>::Lease lease = desks_.take_if_idle()) idle.push_back(std::move(lease));
  for (const Pool<Desk>::Lease& lease : idle) {
    if (lease->target->identity().database != identity_)
      throw Error(ErrorKind::Transient, "the publisher's file was replaced");
    lease->store.publication();
    lease->source->renew();
    lease->source->release();
  }
  const Lock probe(*this, 0);
}

std::vector<Subscriber> Publisher::list() {
  const Pool<Desk>::Lease lease = desk();
  const std::lock_guard lock(list_mutex_);
  return subscribers_ = lease->store.subscribers();
}

void Publisher::purge() {
  const std::vector<Subscriber> subscribers = list();
  if (subscribers.empty()) return;
  const Pool<Desk>::Lease lease = fresh_desk(subscribers[0]);
  ChangeFeed& feed = *lease->source->feed();
  const std::int64_t now = temporal::now();
  std::int64_t oldest = now;
  std::map<Tag, std::string> positions;
  for (const Subscriber& subscriber : subscribers) {
    const Progress& progress = subscriber.progress;
    const Delivery& has =
        progress.offered && progress.confirmed.position.empty() ? *progress.offered : progress.confirmed;
    if (has.position.empty() || now - has.time > subscriber.settings.retention_seconds * temporal::kMicrosPerSecond)
      continue;
    oldest = std::min(oldest, has.time);
    for (const auto& [name, watched] : lease->watcher.watched()) {
      if (!subscriber.takes(*watched.watch.table, lease->names)) continue;
      const auto [entry, is_first] = positions.emplace(watched.tag, has.position);
      if (!is_first && feed.precedes(has.position, entry->second)) entry->second = has.position;
    }
  }
  lease->watcher.purge(positions);
  lease->store.purge_arrivals(oldest);
}

Publisher::Lock::Lock(Publisher& publisher, int number) : publisher_(publisher), number_(number) {
  const std::lock_guard lock(publisher.lock_mutex_);
  held_ = publisher.lock_holder_->try_lock(number);
}

Publisher::Lock::~Lock() {
  const std::lock_guard lock(publisher_.lock_mutex_);
  try {
    if (held_) publisher_.lock_holder_->unlock(number_);
  } catch (const Error&) {
    return;  // it went with the connection
  }
}

}  // namespace syncline
