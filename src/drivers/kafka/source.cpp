// Topics are handed over in pieces, each with the positions of the partitions that it came from.

#include <fmt/core.h>

#include "connector/target.h"
#include "data/row_codec.h"
#include "data/temporal.h"
#include "drivers/kafka/driver.h"
#include "drivers/kafka/events.h"
#include "drivers/kafka/group.h"
#include "drivers/kafka/progress.h"
#include "drivers/kafka/topic_names.h"

namespace syncline::kafka {
namespace {

constexpr double kSecondsPerPiece = 2;
constexpr double kListingSeconds = 3;
constexpr std::int64_t kUnixMillisOf2000 = 946'684'800'000;

class KafkaSource final : public records::RecordSource {
 public:
  KafkaSource(const Address& address, Choices choices, std::unique_ptr<Reader> reader, Cancellation& cancellation)
      : RecordSource(identity_of(address, reader->cluster())),
        address_(address),
        choices_(std::move(choices)),
        cancellation_(cancellation),
        reader_(std::move(reader)) {}

  void acknowledge() override {
    is_pending_ = false;
    Offsets offsets;
    for (const auto& [place, progress] : progress_) offsets[place] = progress.next();
    if (group_) group_->publish(offsets);
  }

  bool await() override {
    if (!group_) return true;
    const auto note_end = [this](const Reader::Message& end) { progress_.at(end.place).advance(end); };
    return group_->poll() || reader_->poll(50, note_end, true) || since_listing_.seconds() > kListingSeconds;
  }

 private:
  struct Topic {
    int partitions = 0;
    Events events;
    bool is_taken = false;
    bool is_known = false;  // the names of its columns
  };

  void gather(Briefing& briefing, Reading& reading) override {
    const SyncOptions& options = briefing.options();
    const bool feeds = briefing.use() == Briefing::Use::Feed;
    const bool is_member = feeds && options.follow && !options.reload && !options.dry_run;
    const bool starts = std::exchange(is_pending_, true) || !has_started_;
    if (starts || (is_member && since_listing_.seconds() > kListingSeconds)) list_topics(briefing);
    has_started_ = true;
    if (briefing.use() != Briefing::Use::Look) {
      const auto file = std::make_shared<std::optional<FrameFile>>();
      for (auto& entry : topics_) entry.second.events.turn_to(file);
      if (is_member) {
        keep_share(briefing, starts);
      } else if (starts) {
        start_all(briefing);
      }
      reading.as_of = read_piece(briefing, feeds && !options.reload && !options.dry_run);
    }
    for (auto& [name, topic] : topics_) hand_over(topic, briefing, reading);
    if (!feeds) return;
    reading.is_incremental = reading.is_shared = true;
    reading.has_more = options.follow || !reader_->is_done();
    for (const auto& [place, progress] : progress_) reading.positions[partition_at(place)] = progress.encode();
  }

  void hand_over(Topic& topic, Briefing& briefing, Reading& reading) {
    Events& events = topic.events;
    if (events.size() > 0) {
      add({.name = events.table(), .estimated_rows = events.size()},
          [&] { return events.take_table(briefing.use() != Briefing::Use::Feed, briefing, reading.notes); });
      return;
    }
    std::vector<std::string> columns = events.columns();
    for (const Column& column : briefing.recall(events.table()).columns) columns.push_back(column.name);
    add_silent(events.table(), columns);
  }

  void list_topics(Briefing& briefing) {
    since_listing_ = {};
    const std::map<std::string, int> listed = reader_->cluster().topics();
    if (std::erase_if(topics_, [&](const auto& entry) { return !listed.contains(entry.first); }) > 0)
      throw Error(ErrorKind::Transient, "a topic was deleted during the run");
    for (const auto& [name, partitions] : listed) {
      const std::optional<TableName> table = table_of(choices_.prefix, name);
      if (!table || table->name.starts_with(kOwnPrefix) || ignored_.contains(name)) continue;
      const auto twin =
          std::ranges::find(topics_, *table, [](const auto& entry) { return entry.second.events.table(); });
      if (twin != topics_.end() && twin->first != name) {
        throw Error(ErrorKind::Usage, fmt::format("the topics {} and {} stand for one table", twin->first, name),
                    "Give each writer a prefix of its own.");
      }
      if (twin == topics_.end())
        topics_.emplace(name, Topic{0, {*table, briefing.options_of(*table).key, choices_.decimals}});
      Topic& topic = topics_.at(name);
      topic.partitions = partitions;
      topic.is_taken = briefing.takes({.name = *table});
      topic.is_known = topic.is_known || !briefing.recall(*table).columns.empty();
    }
    peek(briefing);
    if (topics_.empty() && !briefing.options().follow) {
      throw Error(ErrorKind::Failed, fmt::format("no topic starts with {}.", choices_.prefix),
                  "Check the prefix, and that the user may describe the topics.");
    }
  }

  // Options are checked against the columns of all tables before any is written, and a piece may lack some tables.
  void peek(Briefing& briefing) {
    std::vector<Place> places;
    for (const auto& [name, topic] : topics_) {
      if (topic.is_taken && !topic.is_known)
        std::ranges::move(places_of(name, topic.partitions), std::back_inserter(places));
    }
    if (places.empty()) return;
    Reader reader(address_, cancellation_);
    const Offsets firsts = reader.cluster().offsets(places, RD_KAFKA_OFFSET_BEGINNING);
    const Offsets ends = reader.ends(places).offsets;
    Offsets heads;
    Offsets tails;
    for (const auto& [place, first] : firsts) {
      heads[place] = std::min(first + 1, ends.at(place));
      tails[place] = std::max(first, ends.at(place) - 4);
    }
    const auto look = [&](const Reader::Message& message) {
      Topic& topic = topics_.at(message.place.topic);
      topic.events.add(message, briefing);
      topic.is_known = true;
    };
    reader.read(firsts, heads, look);
    reader.read(tails, ends, look);
    // Debezium's topics for other things than rows.
    for (const std::string& name : {choices_.prefix + ".transaction", choices_.prefix + ".message"}) {
      const auto found = topics_.find(name);
      if (found == topics_.end() || found->second.events.size() == 0 || found->second.events.has_had_envelope())
        continue;
      ignored_.insert(name);
      topics_.erase(found);
    }
  }

  [[nodiscard]] Partition partition_at(const Place& place) const {
    return {table_of(choices_.prefix, place.topic).value_or(TableName()), place.partition};
  }

  void start_all(Briefing& briefing) {
    std::vector<Place> places;
    for (const auto& [name, topic] : topics_) {
      if (topic.is_taken) std::ranges::move(places_of(name, topic.partitions), std::back_inserter(places));
    }
    start(places, briefing, false);
  }

  void keep_share(Briefing& briefing, bool starts) {
    if (!group_) {
      const std::string name = fmt::format("syncline-{}-{:016x}", choices_.prefix, hash_64(briefing.target_name()));
      group_.emplace(address_, name, cancellation_);
      starts = true;
    }
    std::vector<std::string> names;
    for (const auto& [name, topic] : topics_) {
      if (topic.is_taken && topic.is_known) names.push_back(name);
    }
    group_->subscribe(names);
    if (group_->poll() || starts) start(group_->take_share(), briefing, true);
  }

  void start(const std::vector<Place>& places, Briefing& briefing, bool is_member) {
    reader_->stop();
    progress_.clear();
    std::vector<Partition> partitions;
    partitions.reserve(places.size());
    for (const Place& place : places) partitions.push_back(partition_at(place));
    Positions positions = briefing.take_over(partitions, is_member);
    const Offsets firsts = reader_->cluster().offsets(places, RD_KAFKA_OFFSET_BEGINNING);
    const Offsets ends = is_member ? Offsets() : reader_->ends(places).offsets;
    const Offsets written = reader_->cluster().offsets(places, RD_KAFKA_OFFSET_END);
    Offsets starts;
    for (const Place& place : places) {
      starts[place] = progress_
                          .try_emplace(place, place, positions[partition_at(place)], firsts.at(place),
                                       written.at(place), briefing.options().reload)
                          .first->second.start();
    }
    reader_->start(starts, ends);
  }

  // Gives the time up to which it is complete.
  std::int64_t read_piece(Briefing& briefing, bool may_cut) {
    const std::int64_t began = temporal::now();
    std::int64_t last_unix_ms = 0;
    const Reader::Visit take = [&](const Reader::Message& message) {
      if (!progress_.at(message.place).advance(message)) return;
      topics_.at(message.place.topic).events.add(message, briefing);
      last_unix_ms = message.unix_ms;
    };
    for (const Stopwatch watch; !reader_->is_done();) {
      if (!reader_->poll(2, take) && !reader_->is_behind()) break;
      if (may_cut && last_unix_ms > 0 && watch.seconds() > kSecondsPerPiece)
        return (last_unix_ms - kUnixMillisOf2000) * 1000;
    }
    return began;
  }

  Address address_;
  Choices choices_;
  Cancellation& cancellation_;
  std::unique_ptr<Reader> reader_;
  std::optional<Group> group_;
  std::map<std::string, Topic> topics_;
  std::set<std::string> ignored_;
  std::map<Place, Progress> progress_;
  Stopwatch since_listing_;
  bool has_started_ = false;
  bool is_pending_ = false;  // the target may not have the last piece
};

}  // namespace

std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation) {
  Choices choices(address);
  return std::make_unique<KafkaSource>(address, std::move(choices), std::make_unique<Reader>(address, cancellation),
                                       cancellation);
}

}  // namespace syncline::kafka
