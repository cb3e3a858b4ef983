#include "drivers/kafka/store.h"

#include <fmt/core.h>

#include "base/json.h"
#include "base/strings.h"
#include "data/row_codec.h"
#include "data/temporal.h"

namespace syncline::kafka {
namespace {

// Small segments let the broker compact it soon, since every run reads it whole.
Properties state_properties() {
  return {{"cleanup.policy", "compact"},
          {"segment.bytes", "16777216"},
          {"segment.ms", "600000"},
          {"min.cleanable.dirty.ratio", "0.1"},
          {"max.message.bytes", std::to_string(2 * kMostMessageBytes)}};
}

std::string stream_key(const std::string& table_id, int part) { return fmt::format("stream/{}/{:06}", table_id, part); }

StoredStream decode_stream(std::string_view part, std::string_view value) {
  const size_t space = value.find(' ');
  return {parse_number<int>(part).value_or(0), parse_number<std::int64_t>(value.substr(0, space)).value_or(0),
          std::string(value.substr(space + 1))};
}

std::string rejects_of(const std::string& table_id, const std::string& key) {
  const Hash128 hash = hash_128(key);
  return fmt::format("reject/{}/{:016x}{:016x}/", table_id, hash.high, hash.low);
}

std::string table_in(std::string_view rest_of_key) { return std::string(rest_of_key.substr(0, rest_of_key.find('/'))); }

}  // namespace

Store::Store(Address address, Reader& reader, Cancellation& cancellation)
    : address_(std::move(address)),
      reader_(reader),
      cancellation_(cancellation),
      place_{address_.path + "._syncline_state"} {
  copy_.execute(
      "CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB, is_new INTEGER);"
      "CREATE INDEX news ON entries (is_new) WHERE is_new");
  catch_up();
}

bool Store::catch_up() {
  if (!reader_.cluster().topics().contains(place_.topic)) return false;
  if (reader_.cluster().offsets({place_}, RD_KAFKA_OFFSET_BEGINNING).at(place_) > next_offset_) {
    throw Error(ErrorKind::Failed, place_.topic + " has lost its first messages, and with them the checkpoints",
                "It needs cleanup.policy=compact. Delete the topics of this prefix, or choose another.");
  }
  const Reader::Ends ends = reader_.ends({place_});
  bool has_news = ends.has_open_transaction;
  copy_.transaction([&] {
    reader_.read({{place_, next_offset_}}, ends.offsets, [&](const Reader::Message& message) {
      has_news = true;
      copy_.run("REPLACE INTO entries VALUES (?, ?, 0)",
                {message.key.value_or(""), message.value ? Value::of_blob(*message.value) : Value()});
    });
    copy_.run("DELETE FROM entries WHERE value IS NULL");
  });
  next_offset_ = ends.offsets.at(place_);
  return has_news;
}

Producer& Store::producer() {
  if (is_broken_) throw Error(ErrorKind::Transient, "the last transaction has failed");
  if (producer_) return *producer_;
  is_broken_ = true;
  Producer& producer = producer_.emplace(address_, "syncline-" + address_.path, cancellation_);
  if (catch_up()) throw Error(ErrorKind::Contended, "another run is writing it");
  is_broken_ = false;
  return producer;
}

void Store::begin() {
  if (is_open_) return;
  producer();
  copy_.execute("BEGIN");
  is_open_ = true;
}

void Store::commit() {
  if (!is_open_) return;
  Producer& writer = producer();
  is_broken_ = true;
  copy_.run("SELECT key, value FROM entries WHERE is_new", {}, [&](Row row) {
    writer.send(place_.topic, 1, row[0].bytes(), row[1].is_null() ? std::nullopt : std::optional(row[1].bytes()));
  });
  writer.commit();
  copy_.execute(
      "DELETE FROM entries WHERE is_new AND value IS NULL; UPDATE entries SET is_new = 0 WHERE is_new; COMMIT");
  is_broken_ = is_open_ = false;
}

void Store::rollback() noexcept {
  if (!std::exchange(is_open_, false) || !producer_) return;
  is_broken_ = !producer_->abort() || is_broken_;
  try {
    copy_.execute("ROLLBACK");
  } catch (...) {
    is_broken_ = true;
  }
}

std::string Store::get(const std::string& key) {
  return copy_.text("SELECT value FROM entries WHERE key = ?", {key}).value_or("");
}

void Store::each(const std::string& start, const Visit& visit) {
  copy_.run("SELECT key, value FROM entries WHERE key >= ?1 AND key < ?1 || x'7f' AND value NOT NULL ORDER BY key",
            {start}, [&](Row row) { visit(row[0].bytes().substr(start.size()), row[1].bytes()); });
}

void Store::put(const std::string& key, std::string_view value) {
  if (get(key) != value)
    copy_.run("REPLACE INTO entries VALUES (?, ?, 1)", {key, value.empty() ? Value() : Value::of_blob(value)});
}

void Store::remove_all(const std::string& start) {
  copy_.run("UPDATE entries SET value = NULL, is_new = 1 WHERE key >= ?1 AND key < ?1 || x'7f'", {start});
}

int Store::format() { return parse_number<int>(get("format")).value_or(0); }

void Store::install(int format) {
  producer().client().create_topic(place_.topic, 1, state_properties());
  begin();
  put("format", std::to_string(format));
  commit();
}

// The topics' definitions stay, as a database's tables do.
void Store::uninstall() {
  const bool was_open = is_open_;
  begin();
  for (const char* start : {"format", "table/", "stream/", "annex/", "reject/", "run/"}) remove_all(start);
  if (!was_open) commit();
}

std::vector<StoredTable> Store::tables() {
  std::vector<StoredTable> tables;
  each("table/", [&](std::string_view id, std::string_view definition) {
    StoredTable& table = tables.emplace_back(StoredTable{std::string(id), std::string(definition)});
    table.epoch = decode_stream("0", get(stream_key(table.id, 0))).epoch;
  });
  return tables;
}

void Store::put_table(const std::string& table_id, const std::string& definition) {
  put("table/" + table_id, definition);
}

void Store::remove_table(const std::string& table_id) {
  for (const char* sort : {"table/", "annex/"}) put(sort + table_id, "");
  for (const char* sort : {"stream/", "reject/", "run/"}) remove_all(sort + table_id + "/");
}

std::vector<StoredStream> Store::streams(const std::string& table_id) {
  std::vector<StoredStream> streams;
  each("stream/" + table_id + "/",
       [&](std::string_view part, std::string_view value) { streams.push_back(decode_stream(part, value)); });
  return streams;
}

bool Store::add_stream(const std::string& table_id, int part, std::int64_t epoch) {
  const std::string key = stream_key(table_id, part);
  if (!get(key).empty()) return false;
  put(key, std::to_string(epoch) + " ");
  return true;
}

bool Store::advance_stream(const std::string& table_id, int part, std::int64_t epoch) {
  const std::string key = stream_key(table_id, part);
  const StoredStream stream = decode_stream("0", get(key));
  if (stream.epoch != epoch) return false;
  put(key, std::to_string(epoch + 1) + " " + stream.checkpoint);
  return true;
}

void Store::put_checkpoint(const std::string& table_id, int part, const std::string& checkpoint) {
  const std::string key = stream_key(table_id, part);
  put(key, std::to_string(decode_stream("0", get(key)).epoch) + " " + checkpoint);
}

void Store::remove_stream(const std::string& table_id, int part) { put(stream_key(table_id, part), ""); }

void Store::add_rejects(const std::string& table_id, std::span<const Reject> rejects) {
  const std::int64_t now = temporal::now();
  for (const Reject& reject : rejects) {
    put(fmt::format("{}{}.{}", rejects_of(table_id, reject.key), now, &reject - rejects.data()),
        json_text({{"table", reject.table},
                   {"key", reject.key},
                   {"values", reject.values},
                   {"cause", reject.cause},
                   {"time", reject.time}}));
  }
}

void Store::remove_rejects(const std::string& table_id, std::span<const std::string> keys) {
  for (const std::string& key : keys) remove_all(rejects_of(table_id, key));
}

std::uint64_t Store::count_rejects(const std::string& table_id) {
  std::uint64_t count = 0;
  each("reject/" + table_id + "/", [&](std::string_view /*key*/, std::string_view /*value*/) { ++count; });
  return count;
}

void Store::list_rejects(const std::function<void(const Reject&)>& visit) {
  each("reject/", [&](std::string_view /*key*/, std::string_view value) {
    const Json json = Json::parse(value);
    visit({json.at("table"), json.at("key"), json.at("values"), json.at("cause"), json.at("time")});
  });
}

std::map<std::string, std::uint64_t> Store::count_rejects() {
  std::map<std::string, std::uint64_t> counts;
  each("reject/", [&](std::string_view key, std::string_view /*value*/) { ++counts[table_in(key)]; });
  return counts;
}

void Store::add_runs(std::span<const StoredRun> runs, size_t kept) {
  for (const StoredRun& run : runs) {
    const std::string start = "run/" + run.table_id + "/";
    put(fmt::format("{}{:020}", start, run.started), run.outcome);
    std::vector<std::string> keys;
    each(start, [&](std::string_view key, std::string_view /*value*/) { keys.push_back(start + std::string(key)); });
    for (size_t i = 0; i + kept < keys.size(); ++i) put(keys[i], "");
  }
}

std::vector<StoredRun> Store::runs() {
  std::vector<StoredRun> runs;
  each("run/", [&](std::string_view key, std::string_view outcome) {
    runs.push_back(
        {table_in(key), parse_number<std::int64_t>(key.substr(key.find('/') + 1)).value_or(0), std::string(outcome)});
  });
  std::ranges::sort(runs, std::greater(), &StoredRun::started);
  return runs;
}

}  // namespace syncline::kafka
