#include "drivers/kafka/topic_rows.h"

#include <fmt/core.h>

#include <random>

#include "data/temporal.h"
#include "drivers/kafka/envelope.h"

namespace syncline::kafka {
namespace {

constexpr size_t kNowhere = SIZE_MAX;

std::string new_stamp() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

// For each of the table's columns, its place among the others.
std::vector<size_t> places_among(const Table& table, const std::vector<Column>& others) {
  std::vector<size_t> places;
  places.reserve(table.columns.size());
  for (const Column& column : table.columns) {
    const auto found = std::ranges::find(others, column.name, &Column::name);
    places.push_back(found == others.end() ? kNowhere : found - others.begin());
  }
  return places;
}

// Spells the key and the row of a topic from the cells that are fed.
class Picker {
 public:
  Picker(const Definition& definition, std::vector<size_t> places, Spelling& spelling)
      : places_(std::move(places)), spelling_(spelling), cells_(places_.size()) {
    for (const std::string& name : definition.key())
      key_places_.push_back(places_[definition.table.column(name) - definition.table.columns.data()]);
    key_cells_.resize(std::max<size_t>(key_places_.size(), 1));
    for (size_t i = 0; i < places_.size(); ++i) unfed_.push_back(places_[i] == kNowhere ? i : kNowhere);
    if (std::ranges::count(places_, kNowhere) == 0) unfed_.clear();
  }

  std::string_view key(Row fed, Operation operation, std::int64_t& next_row_number) {
    if (operation == Operation::Erase) return key_places_.empty() ? fed[0].bytes() : spelling_.key(fed);
    if (key_places_.empty()) key_cells_[0] = Value::of_integer(next_row_number++);
    std::ranges::transform(key_places_, key_cells_.begin(), [&](size_t place) { return fed[place]; });
    return spelling_.key(key_cells_);
  }

  // Columns that are not fed keep the values that they had before.
  std::string_view row(Row fed, std::string_view before, Arena& arena) {
    std::ranges::transform(places_, cells_.begin(),
                           [&](size_t place) { return place == kNowhere ? Value() : fed[place]; });
    if (!unfed_.empty() && !before.empty()) spelling_.read_row(before, unfed_, cells_, arena);
    return spelling_.row(cells_);
  }

 private:
  std::vector<size_t> places_;
  Spelling& spelling_;
  std::vector<size_t> key_places_;
  std::vector<size_t> unfed_;
  std::vector<Value> cells_;
  std::vector<Value> key_cells_;
};

[[noreturn]] void blame_message(const std::string& topic, const char* cause) {
  throw Error(ErrorKind::Failed, fmt::format("{} has a message that Syncline did not write: {}", topic, cause),
              "Let nothing else write to it. Delete the topic, and the next run fills it again.");
}

}  // namespace

// Rows are numbered by the clock, at a thousand to the microsecond.
TopicRows::TopicRows(std::string prefix, std::string cache_name, Reader& reader, Store& store)
    : prefix_(std::move(prefix)),
      cache_name_(std::move(cache_name)),
      reader_(reader),
      store_(store),
      next_row_number_(temporal::now() * 1000) {}

RowCache& TopicRows::cache() { return cache_ ? *cache_ : cache_.emplace(cache_name_); }

void TopicRows::begin() {
  if (store_.is_open()) return;
  store_.producer();
  if (has_guessed_) throw Error(ErrorKind::Contended, "another run was writing it");
  cache().begin();
  store_.begin();
  stamped_.clear();
}

// After a crash in between, the stamps differ.
void TopicRows::commit() {
  if (!store_.is_open()) return;
  store_.commit();
  cache().commit();
}

void TopicRows::rollback() noexcept {
  if (!store_.is_open()) return;
  store_.rollback();
  replayed_.clear();
  try {
    cache().rollback();
  } catch (...) {
    cache_.reset();
  }
}

bool TopicRows::has_had_rows(const Definition& definition) { return !store_.get("stamp/" + definition.topic).empty(); }

bool TopicRows::replay(const Definition& definition, std::int64_t id) {
  const std::vector<Place> places = places_of(definition.topic, definition.partitions);
  const Reader::Ends ends = reader_.ends(places);
  const Spelling spelling(definition, prefix_);
  Unwrapper keys;
  Unwrapper values;
  records::JsonReader reader;
  RowCache& rows = cache();
  rows.clear(id);
  try {
    reader_.read(reader_.cluster().offsets(places, RD_KAFKA_OFFSET_BEGINNING), ends.offsets,
                 [&](const Reader::Message& message) {
                   if (!message.key) throw records::Malformed{"it has no key"};
                   const std::string_view text = keys.open(*message.key).payload;
                   const RowCache::Key key{id, spelling.position(text), text};
                   const std::string_view after =
                       message.value ? Envelope(values.open(*message.value).payload, reader).after : "";
                   after.empty() ? rows.erase(key) : rows.put(key, after);
                 });
  } catch (const records::Malformed& malformed) {
    blame_message(definition.topic, malformed.cause);
  }
  return !ends.has_open_transaction;
}

std::int64_t TopicRows::open(const Definition& definition) {
  RowCache& rows = cache();
  const std::int64_t id = rows.id_of(definition.is_shadow ? "/" + definition.topic : definition.topic);
  if (definition.is_shadow || replayed_.contains(definition.topic)) return id;
  const std::string stamp = "." + store_.get("stamp/" + definition.topic);
  if (!distrusts_cache_ && rows.stamp(id) == stamp) return id;
  rows.atomically([&] {
    const bool is_sure = replay(definition, id);
    has_guessed_ = has_guessed_ || !is_sure;
    rows.set_stamp(id, is_sure ? stamp : "");
  });
  replayed_.insert(definition.topic);
  return id;
}

std::int64_t TopicRows::open_to_write(const Definition& definition) {
  const std::int64_t id = open(definition);
  if (has_guessed_) throw Error(ErrorKind::Contended, "another run was writing it");
  if (definition.is_shadow || !stamped_.insert(definition.topic).second) return id;
  const std::string stamp = new_stamp();
  store_.put("stamp/" + definition.topic, stamp);
  cache().set_stamp(id, "." + stamp);
  return id;
}

void TopicRows::start_empty(const Definition& definition) {
  if (definition.is_shadow) {
    cache().clear(open(definition));
    return;
  }
  const std::int64_t id = cache().id_of(definition.topic);
  cache().clear(id);
  cache().set_stamp(id, ".");
  store_.put("stamp/" + definition.topic, "");
  stamped_.erase(definition.topic);
  replayed_.insert(definition.topic);
  new_topics_.insert(definition.topic);
}

bool TopicRows::holds_rows(const Definition& definition) { return cache().has_rows(open(definition)); }

void TopicRows::read(const Definition& definition, const ReadRequest& request, const BatchSink& sink) {
  const std::int64_t id = open(definition);
  Spelling spelling(definition, prefix_);
  const std::vector<size_t> places = places_among(definition.table, request.columns);
  const size_t width = request.columns.size() + (request.with_locator ? 1 : 0);
  Batch batch(width);
  const auto deliver = [&] {
    if (!batch.empty()) sink(batch);
    batch.reset(width);
  };
  const RowCache::Visit add = [&](std::string_view key, std::string_view row) {
    const std::span<Value> cells = batch.add_row();
    try {
      spelling.read_row(row, places, cells, batch.arena());
    } catch (const records::Malformed& malformed) {
      blame_message(definition.topic, malformed.cause);
    }
    if (request.with_locator) cells.back() = Value::of_text(batch.arena().keep(key));
    if (batch.used_bytes() >= request.batch_bytes) deliver();
  };
  const std::vector<std::string> key = definition.key();
  const bool seeks = !request.spans.empty() && !key.empty() && request.span_column == key[0] &&
                     definition.table.column(key[0])->type.kind == Kind::Integer;
  for (size_t i = 0; i < request.keys.size(); ++i) {
    const std::string_view text = spelling.key(request.keys[i]);
    if (const std::optional<std::string> row = cache().find({id, spelling.position(text), text})) add(text, *row);
  }
  if (request.key_columns.empty()) {
    for (const Span span : seeks ? request.spans : std::vector{Span()}) cache().each(id, span, add);
  }
  deliver();
}

void TopicRows::send(const Definition& definition, Spelling& spelling, char operation, std::string_view key,
                     std::string_view before, std::string_view after) {
  if (definition.is_shadow) return;
  const std::string_view whole_key = spelling.key_message(key);
  std::string_view message = spelling.message(operation, before, after);
  if (message.size() + whole_key.size() > kMostMessageBytes) message = spelling.message(operation, "", after);
  if (message.size() + whole_key.size() > kMostMessageBytes) {
    throw Error(
        ErrorKind::Failed,
        fmt::format("the row {} needs a message of more than 8 MB", key.substr(0, key.size() > 200 ? 0 : key.size())),
        "Leave the row out with --where, or its largest column with --drop-columns.");
  }
  Producer& producer = store_.producer();
  producer.send(definition.topic, definition.partitions, whole_key, message);
  if (operation == 'd') producer.send(definition.topic, definition.partitions, whole_key, std::nullopt);
}

// Nothing that is sent can be taken back, so it waits until no row can be refused any more.
void TopicRows::write(const Definition& definition, const Destination& destination, Operation operation, Rows rows) {
  if (operation == Operation::Reclaim) throw Error(ErrorKind::Refused, "another row has this key");
  const std::int64_t id = open_to_write(definition);
  Spelling spelling(definition, prefix_);
  Picker picker(definition, places_among(definition.table, destination.columns), spelling);
  RowCache& stored = cache();
  Batch outbox(3);
  stored.atomically([&] {
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::string_view text = picker.key(rows[i], operation, next_row_number_);
      const RowCache::Key key{id, spelling.position(text), text};
      const std::optional<std::string> before = operation == Operation::Insert ? "" : stored.find(key);
      if (!before) continue;
      const std::string_view after = operation == Operation::Erase ? "" : picker.row(rows[i], *before, outbox.arena());
      if (operation == Operation::Insert && !stored.add(key, after))
        throw Error(ErrorKind::Refused, "another row has this key");
      if (operation != Operation::Insert) after.empty() ? stored.erase(key) : stored.put(key, after);
      outbox.add_copy({{Value::of_text(text), Value::of_text(*before), Value::of_text(after)}});
    }
  });
  char letter = operation == Operation::Erase ? 'd' : 'u';
  if (operation == Operation::Insert) letter = new_topics_.contains(definition.topic) ? 'r' : 'c';
  for (size_t i = 0; i < outbox.size(); ++i)
    send(definition, spelling, letter, outbox[i][0].bytes(), outbox[i][1].bytes(), outbox[i][2].bytes());
}

void TopicRows::copy(const Definition& definition, const Definition& shadow,
                     const std::function<void(std::span<Value>, Arena&)>& change) {
  const std::int64_t shadow_id = open(shadow);
  const size_t width = definition.table.columns.size();
  Spelling spelling(shadow, prefix_);
  read(definition, {.columns = definition.table.columns, .with_locator = true}, [&](Batch& batch) {
    for (size_t i = 0; i < batch.size(); ++i) {
      change(batch[i], batch.arena());
      const std::string_view key = batch[i][width].bytes();
      cache().put({shadow_id, spelling.position(key), key}, spelling.row(batch[i]));
    }
  });
}

// An old row may not fit the new schema, so an update has no `before`.
void TopicRows::replace(const Definition& definition, const Definition& shadow) {
  const std::int64_t id = open_to_write(definition);
  const std::int64_t shadow_id = open(shadow);
  Spelling old_spelling(definition, prefix_);
  Spelling spelling(shadow, prefix_);
  RowCache& rows = cache();
  rows.each(id, {}, [&](std::string_view key, std::string_view row) {
    if (!rows.find({shadow_id, spelling.position(key), key})) send(definition, old_spelling, 'd', key, row, "");
  });
  rows.each(shadow_id, {}, [&](std::string_view key, std::string_view row) {
    send(definition, spelling, rows.find({id, spelling.position(key), key}) ? 'u' : 'c', key, "", row);
  });
  rows.move(shadow_id, id);
}

}  // namespace syncline::kafka
