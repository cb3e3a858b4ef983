#include "publish/publisher_store.h"

#include <fmt/format.h>

#include "data/temporal.h"
#include "publish/json.h"
#include "publish/version.h"

// NOLINTBEGIN(misc-use-internal-linkage): the library finds these by argument-dependent look-up
namespace syncline {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Publication, key_step, last_number, policies, former_names)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SubscriberSettings, id, sealed_address, tables, excludes, filters,
                                                directions, adopts, retention_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Delivery, mark, position, time, fingerprints)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Gap, batches, after_export, replayed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Progress, imported, last_change, confirmed, offered, gap, highest_keys,
                                                layouts, patterns, cycles, last_id, waiting, has_resends)
// NOLINTEND(misc-use-internal-linkage)

namespace {

constexpr std::int64_t kLoggedCycles = 1000;

template <class Number>
Value number(Number value) {
  return Value::of_integer(static_cast<std::int64_t>(value));
}

}  // namespace

PublisherStore::PublisherStore(Target& target)
    : conflicts(target),
      holdings(target),
      target_(target),
      publication_(target, "publication", {{"id"}, {"version"}, {"settings", Kind::Text}}),
      subscribers_(target, "subscribers",
                   {{"site_number"},
                    {"epoch"},
                    {"active"},
                    {"name", Kind::Text},
                    {"description", Kind::Text},
                    {"address", Kind::Text},
                    {"service_lock", Kind::Text},
                    {"settings", Kind::Text},
                    {"progress", Kind::Text}}),
      resends_(target, "resends",
               {{"site_number"}, {"id"}, {"export"}, {"table_name", Kind::Text}, {"row_keys", Kind::Bytes}}, 2),
      arrivals_(target, "arrivals", {{"site_number"}, {"id"}, {"written"}, {"entries", Kind::Bytes}}, 2),
      log_(target, "publish_log",
           {{"site_number"},
            {"slot"},
            {"cycle"},
            {"subscriber", Kind::Text},
            {"direction", Kind::Text},
            {"started"},
            {"updated_at"},
            {"inserted"},
            {"updated"},
            {"deleted"},
            {"last_transaction"},
            {"outcome", Kind::Text}},
           2),
      installed_(publication_.is_in(target.tables())) {}

// The publication comes last: where DDL commits at once, it says that the rest is there.
void PublisherStore::install() {
  if (installed_) return;
  const std::vector<Table> tables = target_.tables();
  for (OwnTable* table : {&conflicts.table, &subscribers_, &resends_, &arrivals_, &log_, &publication_}) {
    if (!table->is_in(tables)) table->create();
  }
  installed_ = true;
}

void PublisherStore::uninstall() {
  for (OwnTable* table : {&publication_, &subscribers_, &resends_, &arrivals_, &log_}) table->drop();
  holdings.uninstall(target_.tables());
  if (!target_.holds_rows(conflicts.table.table().name, "")) conflicts.table.drop();
  installed_ = false;
}

Publication PublisherStore::publication(bool locks) {
  Publication publication;
  if (!installed_) return publication;
  publication_.read(
      "",
      [&](Row row) {
        check_publish_version(row[1].integer());
        publication = nlohmann::json::parse(row[2].bytes());
      },
      locks);
  return publication;
}

void PublisherStore::save(const Publication& publication) {
  publication_.erase("id = 1");
  const std::string json = stored_text(publication);
  publication_.insert({{number(1), number(kPublishVersion), Value::of_text(json)}});
}

std::vector<Subscriber> PublisherStore::read_subscribers(const std::string& filter) {
  std::vector<Subscriber> subscribers;
  if (!installed_) return subscribers;
  subscribers_.read(filter, [&](Row row) {
    subscribers.push_back({.name = text_of(row[3]),
                           .number = static_cast<int>(row[0].integer()),
                           .description = text_of(row[4]),
                           .address = text_of(row[5]),
                           .active = row[2].integer() != 0,
                           .service_lock = text_of(row[6]),
                           .settings = nlohmann::json::parse(row[7].bytes()),
                           .progress = nlohmann::json::parse(row[8].bytes()),
                           .epoch = row[1].integer()});
  });
  std::ranges::sort(subscribers, {}, &Subscriber::name);
  return subscribers;
}

std::vector<Subscriber> PublisherStore::subscribers() {
  publication();  // for its version
  return read_subscribers("");
}

std::optional<Subscriber> PublisherStore::subscriber(int site_number) {
  std::vector<Subscriber> found = read_subscribers(fmt::format("site_number = {}", site_number));
  return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
}

void PublisherStore::write(Operation operation, const Subscriber& s, std::int64_t epoch) {
  const std::string settings = stored_text(s.settings);
  const std::string progress = stored_text(s.progress);
  const std::vector row = {number(s.number),
                           number(epoch),
                           number(s.active),
                           Value::of_text(s.name),
                           text_or_null(s.description),
                           Value::of_text(s.address),
                           text_or_null(s.service_lock),
                           Value::of_text(settings),
                           Value::of_text(progress)};
  subscribers_.write(operation, {row, row.size()});
}

void PublisherStore::add(const Subscriber& subscriber) { write(Operation::Insert, subscriber, subscriber.epoch); }

void PublisherStore::remove(const Subscriber& subscriber) {
  if (subscriber.is_remote()) holdings.remove(subscriber);
  for (OwnTable* table : {&subscribers_, &resends_, &log_})
    table->erase(fmt::format("site_number = {}", subscriber.number));
}

void PublisherStore::update(Subscriber& subscriber, const std::function<void()>& work) {
  const Subscriber before = subscriber;
  try {
    Transaction transaction(target_);
    std::int64_t epoch = -1;
    subscribers_.read(
        fmt::format("site_number = {}", subscriber.number), [&](Row row) { epoch = row[1].integer(); }, true, 2);
    if (epoch != subscriber.epoch) throw Error(ErrorKind::Contended, "another process has changed the subscriber");
    work();
    write(Operation::Update, subscriber, ++subscriber.epoch);
    transaction.commit();
  } catch (...) {
    subscriber = before;
    throw;
  }
}

void PublisherStore::add_resends(Subscriber& subscriber, const TableName& table, std::string_view keys,
                                 bool is_staging) {
  if (keys.empty()) return;
  const std::string name = key_of(table);
  subscriber.progress.has_resends = true;
  const std::optional<Delivery>& offered = subscriber.progress.offered;
  const std::int64_t serial = offered ? offered->mark.serial + 1 : subscriber.next_export() + (is_staging ? 1 : 0);
  resends_.insert({{number(subscriber.number), number(++subscriber.progress.last_id), number(serial),
                    Value::of_text(name), Value::of_blob(keys)}});
}

void PublisherStore::each_resend(const Subscriber& subscriber,
                                 const std::function<void(const std::string&, std::string_view)>& visit) {
  if (subscriber.progress.has_resends)
    resends_.read(fmt::format("site_number = {}", subscriber.number),
                  [&](Row row) { visit(text_of(row[3]), row[4].bytes()); });
}

void PublisherStore::confirm(Subscriber& subscriber) {
  Progress& progress = subscriber.progress;
  if (!progress.offered) return;
  progress.confirmed = std::move(*progress.offered);
  progress.offered.reset();
  if (!progress.has_resends) return;
  const std::string own = fmt::format("site_number = {}", subscriber.number);
  resends_.erase(fmt::format("{} AND export <= {}", own, progress.confirmed.mark.serial));
  progress.has_resends = target_.holds_rows(resends_.table().name, own);
}

void PublisherStore::add_arrivals(Subscriber& subscriber, std::span<const Arrival> arrivals) {
  if (arrivals.empty()) return;
  arrivals_.insert({{number(subscriber.number), number(++subscriber.progress.last_id), number(temporal::now()),
                     Value::of_blob({reinterpret_cast<const char*>(arrivals.data()), arrivals.size_bytes()})}});
}

void PublisherStore::each_arrival(std::int64_t since, const std::function<void(const Arrival&)>& visit) {
  arrivals_.read(fmt::format("written >= {}", since), [&](Row row) {
    for (const char* at = row[3].bytes().begin(); at != row[3].bytes().end();) visit(take_raw<Arrival>(at));
  });
}

void PublisherStore::purge_arrivals(std::int64_t before) {
  const std::string old = fmt::format("written < {}", before);
  if (target_.holds_rows(arrivals_.table().name, old)) arrivals_.erase(old);
}

void PublisherStore::log(const Subscriber& subscriber, const LogEntry& entry) {
  const std::int64_t slot = 2 * (entry.cycle % kLoggedCycles) + (entry.is_export ? 1 : 0);
  log_.erase(fmt::format("site_number = {} AND slot = {}", subscriber.number, slot));
  const std::string quoted = stored_text(entry.outcome);
  log_.insert({{number(subscriber.number), number(slot), number(entry.cycle), Value::of_text(subscriber.name),
                Value::of_text(entry.is_export ? "export" : "import"), number(entry.started), number(temporal::now()),
                number(entry.counts.inserted), number(entry.counts.updated), number(entry.counts.deleted),
                entry.last_transaction == 0 ? Value() : number(entry.last_transaction),
                Value::of_text(std::string_view(quoted).substr(1, quoted.size() - 2))}});
}

std::vector<LogEntry> PublisherStore::log_of(const Subscriber& subscriber) {
  std::vector<LogEntry> entries;
  log_.read(fmt::format("site_number = {}", subscriber.number), [&](Row row) {
    const auto count = [&](size_t cell) { return static_cast<std::uint64_t>(row[cell].integer()); };
    entries.push_back({row[2].integer(),
                       row[4].bytes() == "export",
                       row[5].integer(),
                       row[6].integer(),
                       {count(7), count(8), count(9)},
                       row[10].integer(),
                       nlohmann::json::parse('"' + text_of(row[11]) + '"')});
  });
  std::ranges::sort(entries, std::greater(),
                    [](const LogEntry& entry) { return std::pair(entry.cycle, entry.is_export); });
  return entries;
}

}  // namespace syncline
